// A lane for each channel: the sound that is heard, over a faint trace of the audio before repair.
import { SOUNDS } from "../player.js";
import { state, watch } from "../store.js";
import { secondsAt } from "../times.js";
import { length } from "../view.js";
import { axis, chart, colour, faded } from "./chart.js";

const MOST_LANES = 2;
const HEADROOM = 1.08;
const PIXELS_FOR_A_DOT = 7;

const lanes = () => state.waveform?.answer.lanes ?? [];

/** One scale for all lanes and all three sounds, so that a switch does not move it. */
function range() {
  const peak = lanes()
    .flat(3)
    .reduce((most, value) => Math.max(most, Math.abs(value)), 1e-4);
  return [-HEADROOM * peak, HEADROOM * peak];
}

function data(number) {
  const lane = lanes()[number];
  return lane && [state.waveform.answer.starts.map(secondsAt), ...lane[0], ...lane[SOUNDS.indexOf(state.hear)]];
}

function drawLane(holder, number) {
  const ghost = () => faded("before", 45);
  const ink = () => colour(state.hear);
  const line = (stroke, points = { show: false }) => ({ stroke, width: 1, points });
  const dots = { show: () => length(state.view) * PIXELS_FOR_A_DOT < state.columns, size: 5, stroke: ink, fill: ink };
  chart(holder, {
    inputs: () => [state.waveform, state.hear],
    data: () => data(number),
    series: [{}, line(ghost), line(ghost), line(ink), line(ink, dots)],
    bands: [
      { series: [2, 1], fill: ghost },
      { series: [4, 3], fill: ink },
    ],
    y: { range },
    axes: [{ show: false }, axis({ splits, values: (_, levels) => levels.map(inDecibels) })],
  });
}

/** The axis ticks: zero, and a multiple of 3 dB on each side of it. */
function splits(_plot, _axis, _least, most) {
  const level = 10 ** (Math.floor((20 * Math.log10(0.75 * most)) / 3) * (3 / 20));
  return [-level, 0, level];
}

const inDecibels = (level) => (level ? `${Math.round(20 * Math.log10(Math.abs(level)))} dB`.replace("-", "−") : "");

export function drawWaveform(parent) {
  for (let number = 0; number < MOST_LANES; number++) {
    const holder = parent.appendChild(Object.assign(document.createElement("div"), { className: "chart" }));
    drawLane(holder, number);
    watch(
      () => [lanes().length],
      () => (holder.hidden = number >= Math.max(lanes().length, 1)),
    );
  }
}
