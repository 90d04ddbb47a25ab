// What the charts share: their place on the page, their time axis and their colours.
import { state, watch } from "../store.js";
import { secondsAt } from "../times.js";

const AXIS_PIXELS = 44; // as --axis in the style sheet
const FONT = '11px system-ui, "Liberation Sans", sans-serif';
const darkness = matchMedia("(prefers-color-scheme: dark)");

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
export const faded = (name, percent) => `color-mix(in srgb, ${colour(name)} ${percent}%, transparent)`;
export const forTheme = (ink) => (darkness.matches ? `color-mix(in srgb, ${ink} 55%, white)` : ink);
export const xOf = (plot, frame) => plot.valToPos(secondsAt(frame), "x", true);

export function axis(options) {
  const grid = { stroke: () => faded("rule", 70), width: 1 };
  return {
    font: FONT,
    stroke: () => colour("muted"),
    grid,
    ticks: { show: false },
    gap: 4,
    size: AXIS_PIXELS,
    ...options,
  };
}

/**
 * Fills `holder` with a chart of `stretch()`, which is drawn again when one of `inputs()` changes.
 * It shows uPlot's `series` of `data()`, or what `paint` puts on the canvas.
 */
export function chart(holder, { inputs, stretch = () => state.view, data, paint, y, axes, ...options }) {
  const size = () => ({ width: holder.clientWidth, height: holder.clientHeight });
  const range = () => [secondsAt(stretch().start), secondsAt(stretch().stop)];
  const draw = ({ ctx, bbox }) => {
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    paint?.(plot);
    ctx.restore();
  };
  const fixed = { legend: { show: false }, cursor: { show: false }, padding: [0, 0, 0, 0], pxAlign: false };
  const scales = { x: { time: false, range }, y };
  const plot = new uPlot(
    { ...size(), ...fixed, series: [{}, {}], scales, axes, hooks: { draw: [draw] }, ...options },
    null,
    holder,
  );
  const redraw = () => plot.setData(data?.() ?? plot.series.map((_, index) => (index ? [null, null] : range())));

  new ResizeObserver(() => holder.clientWidth && plot.setSize(size())).observe(holder);
  darkness.addEventListener("change", redraw);
  watch(() => [stretch().start, stretch().stop, ...inputs()], redraw);
}
