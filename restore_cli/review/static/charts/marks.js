// The time axis, over a stem for each repair whose height is how much it changed.
import { state } from "../store.js";
import { clock } from "../times.js";
import { axis, chart, colour, forTheme, xOf } from "./chart.js";

const LABEL_PIXELS = 85;
const RANGE_DB = [-80, 0];
const DECIMAL_STEPS = [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1].flatMap((unit) => [1, 2, 5].map((n) => +(n * unit).toFixed(5)));
const STEPS_SECONDS = [...DECIMAL_STEPS, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

function times(plot, splits, _axis, space, step) {
  const decimals = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
  const fits = (seconds) => ((plot.scales.x.max - seconds) * space) / step > LABEL_PIXELS / 2;
  return splits.map((seconds) => (fits(seconds) ? clock(seconds, decimals) : ""));
}

function paint(plot) {
  const { ctx, bbox } = plot;
  const marks = state.marks?.answer ?? [];
  const thinnest = (marks.length > 200 ? 1 : 2) * devicePixelRatio;
  const [bottom, alarm] = [bbox.top + bbox.height, colour("before")];
  for (const mark of marks) {
    const top = mark.is_left ? bbox.top : Math.min(plot.valToPos(mark.change_db, "y", true), bottom - 2 * thinnest);
    const left = xOf(plot, mark.start);
    ctx.fillStyle = mark.is_left ? alarm : forTheme(mark.colour);
    ctx.fillRect(left, top, Math.max(xOf(plot, mark.stop) - left, thinnest), bottom - top);
  }
}

export function drawMarks(holder) {
  chart(holder, {
    inputs: () => [state.marks],
    paint,
    y: { range: () => RANGE_DB },
    axes: [
      axis({ side: 0, size: 22, space: LABEL_PIXELS, incrs: STEPS_SECONDS, values: times }),
      axis({ splits: () => [-60, -20], values: () => ["−60", "−20 dB"] }),
    ],
  });
}
