// The overview strip: a histogram of the repairs over the whole recording.
import { state } from "../store.js";
import { secondsAt } from "../times.js";
import { axis, chart, faded } from "./chart.js";

function data() {
  const counts = state.density?.answer;
  const middleOf = (_, column) => secondsAt(((column + 0.5) * state.file.frames) / counts.length);
  return counts && [counts.map(middleOf), counts];
}

export function drawStrip(holder) {
  const bars = {
    paths: uPlot.paths.bars({ size: [1] }),
    fill: () => faded("muted", 65),
    width: 0,
    points: { show: false },
  };
  chart(holder, {
    inputs: () => [state.density],
    stretch: () => ({ start: 0, stop: state.file.frames }),
    data,
    series: [{}, bars],
    y: { range: (_plot, _least, most) => [0, 1.15 * Math.max(most, 2)] },
    axes: [{ show: false }, axis({ splits: () => [] })],
  });
}
