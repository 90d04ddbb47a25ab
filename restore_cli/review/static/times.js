// Times in words. They are the input's, as in lists and records.
import { state } from "./store.js";

export const secondsAt = (frame) => state.file.first_second + frame / state.file.frames_a_second;

export function clock(seconds, decimals = 3) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const head = hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes;
  return `${head}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}

export function duration(seconds) {
  return seconds < 1 ? `${Number((1000 * seconds).toPrecision(3))} ms` : `${seconds.toFixed(2)} s`;
}
