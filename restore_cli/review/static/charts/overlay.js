// What lies over the charts: decisions, the selection, the cursor and the playhead.
import { state } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { isInView, length } from "../view.js";

const LABEL_PIXELS = 140; // the room for a label
const NARROW_SHARE = 0.01; // of the width; a narrower band is padded, or its borders would hide what is in it

const shareOf = (frame, whole = state.view) => (frame - whole.start) / length(whole);

function band(stretch, className, whole = state.view, label = nothing) {
  if (!stretch || stretch.stop < whole.start || stretch.start > whole.stop) return nothing;
  const [left, right] = [Math.max(shareOf(stretch.start, whole), 0), Math.min(shareOf(stretch.stop, whole), 1)];
  const style = `left: ${100 * left}%; width: ${100 * (right - left)}%`;
  return html`<div class="band ${className} ${right - left < NARROW_SHARE ? "narrow" : ""}" .style=${style}>${label}</div>`;
}

const decisions = () => (state.decisions?.answer.rows ?? []).toSorted((a, b) => a.start - b.start);

/** A line at the start of each track. In the detail it has a flag, by which a break can be dragged. */
function breaks(whole, hasFlags) {
  return state.file.tracks.map((track, index) => {
    const start = state.draggedBreak?.index === index ? state.draggedBreak.frame : track.start;
    const flag = html`<span data-track=${index || nothing}>${track.number} ${track.title}</span>`;
    return band({ start, stop: start }, `break ${track.is_unsaved ? "added" : "saved"}`, whole, hasFlags ? flag : nothing);
  });
}

const blanks = (whole, label) => (state.blanks ?? []).map((stretch) => band(stretch, "blank", whole, label));

/** The titles of the decisions in view, as many as have room. One near the edge is moved in, so that it is whole. */
function labels() {
  let taken = 0;
  return decisions().map((row) => {
    const left = Math.min(Math.max(shareOf(row.start), 0) * state.columns, state.columns - LABEL_PIXELS);
    if (row.stop <= state.view.start || row.start >= state.view.stop || left < taken) return nothing;
    taken = left + LABEL_PIXELS;
    const style = `left: min(${100 * Math.max(shareOf(row.start), 0)}%, 100% - ${LABEL_PIXELS}px)`;
    return html`<span class="label ${row.status}" .style=${style}>${row.title}</span>`;
  });
}

export function overDetail() {
  const decided = decisions().map((row) => band(row, `decided ${row.status}`));
  const cursor = state.selection || state.repair ? null : { start: state.cursor, stop: state.cursor };
  return html`${blanks(state.view, html`<span>No programme</span>`)} ${decided} ${labels()} ${breaks(state.view, true)}
    ${band(state.repair, "chosen")} ${band(state.selection, "selection")} ${band(cursor, "cursor")}
    <p class="caption">${caption()}</p>`;
}

function caption() {
  const { is_partial: isPartial, is_without_draft: isWithoutDraft } = state.waveform?.answer ?? {};
  const scale = state.spectrogram?.answer.scale_db.join(" to ").replaceAll("-", "−");
  const remark = isPartial
    ? "reading the waveform…"
    : isWithoutDraft
      ? "drawn as saved: zoom in to see your changes"
      : "";
  return [state.hear, scale && `${scale} dBFS`, remark].filter(Boolean).join(" · ");
}

export function overStrip() {
  const whole = { start: 0, stop: state.file.frames };
  const decided = decisions().map((row) => band(row, `decided ${row.status}`, whole));
  return html`${blanks(whole)} ${decided} ${breaks(whole, false)} ${band(state.view, "window", whole)}`;
}

export function movePlayhead(element, frame) {
  element.hidden = !isInView(frame);
  element.style.left = `${100 * shareOf(frame)}%`;
}
