// The tracks of a split output, each with its title to edit.
import { enqueueAction } from "../commands.js";
import { state } from "../store.js";
import { clock } from "../times.js";
import { deleteBreak, isSplit, nameTrack, showStart } from "../tracks.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { length } from "../view.js";
import { button } from "./controls.js";

function item(track, index) {
  const name = ({ target: { value } }) => enqueueAction(() => nameTrack(index, value));
  const join = html`<button class="plain" aria-label="Join track ${track.number} to the one before"
    ?disabled=${!index} @click=${() => enqueueAction(() => deleteBreak(index))}>Join</button>`;
  const isCurrent = track.start <= state.cursor && state.cursor < track.stop;
  return html`<li class=${track.is_unsaved ? "added" : "saved"} aria-current=${isCurrent}>
    <button class="plain" title="Go to ${track.time}" @click=${() => showStart(track)}>${track.number}</button>
    <input type="text" aria-label="Title of track ${track.number}" placeholder="No title" maxlength="1000"
      .value=${track.title} @change=${name} />
    <time class="muted">${clock(length(track) / state.file.rate, 0)}</time> ${join}
  </li>`;
}

export function tracks() {
  if (!isSplit()) return nothing;
  return html`<h2>Tracks</h2>
    <ol>${state.file.tracks.map(item)}</ol>
    <div class="row">${button("addBreak", { label: "Break here" })} ${button("moveBreak", { label: "Move here" })}</div>`;
}
