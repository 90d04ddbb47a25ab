// What lies over the charts: decisions, the selection, the cursor and the playhead.
import { state } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { isInView, length } from "../view.js";

const LABEL_SHARE = 0.16; // of the width, between one label and the next
const NARROW_SHARE = 0.01; // of the width; a narrower band is padded, or its borders would hide what is in it

const shareOf = (frame, whole = state.view) => (frame - whole.start) / length(whole);

function band(stretch, className, whole = state.view, label = nothing) {
  if (!stretch || stretch.stop < whole.start || stretch.start > whole.stop) return nothing;
  const [left, right] = [Math.max(shareOf(stretch.start, whole), 0), Math.min(shareOf(stretch.stop, whole), 1)];
  const style = `left: ${100 * left}%; width: ${100 * (right - left)}%`;
  const shape = `${left > 1 - LABEL_SHARE ? "late" : ""} ${right - left < NARROW_SHARE ? "narrow" : ""}`;
  return html`<div class="band ${className} ${shape}" .style=${style}>${label}</div>`;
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

export function overDetail() {
  let labelled = -Infinity;
  const decided = decisions().map((row) => {
    const share = Math.max(shareOf(row.start), 0);
    const hasRoom = row.stop > state.view.start && share - labelled > LABEL_SHARE;
    if (hasRoom) labelled = share;
    return band(row, `decided ${row.status}`, state.view, hasRoom ? html`<span>${row.title}</span>` : nothing);
  });
  const cursor = state.selection || state.repair ? null : { start: state.cursor, stop: state.cursor };
  return html`${decided} ${breaks(state.view, true)}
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
  return html`${decided} ${breaks(whole, false)} ${band(state.view, "window", whole)}`;
}

export function movePlayhead(element, frame) {
  element.hidden = !isInView(frame);
  element.style.left = `${100 * shareOf(frame)}%`;
}
