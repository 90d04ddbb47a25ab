// The spectrogram of what is heard. Until a new picture arrives, the old one is scaled to the new view.
import { SOUNDS } from "../player.js";
import { state } from "../store.js";
import { axis, chart, xOf } from "./chart.js";

const TICKS_HZ = [100, 300, 1000, 3000, 10_000, 30_000, 100_000];
const range = () => (state.spectrogram?.answer.hertz ?? [40, state.file.rate / 2]).map(Math.log10);

function paint(plot) {
  const { ctx, bbox } = plot;
  ctx.fillStyle = "#000004";
  ctx.fillRect(bbox.left, bbox.top, bbox.width, bbox.height);
  if (!state.spectrogram) return;
  const { start, stop, answer } = state.spectrogram;
  const left = xOf(plot, start);
  ctx.drawImage(answer.images[SOUNDS.indexOf(state.hear)], left, bbox.top, xOf(plot, stop) - left, bbox.height);
}

export function drawSpectrogram(holder) {
  const ticks = () => TICKS_HZ.filter((hertz) => Math.log10(hertz) < range()[1] - 0.1);
  const splits = () => ticks().map(Math.log10);
  const values = () => ticks().map((hertz) => (hertz < 1000 ? `${hertz} Hz` : `${hertz / 1000} kHz`));
  chart(holder, {
    inputs: () => [state.spectrogram, state.hear],
    paint,
    y: { range },
    axes: [{ show: false }, axis({ splits, values, grid: { show: false } })],
  });
}
