// The controls above and below the charts.
import { SOUNDS } from "../player.js";
import { state, update } from "../store.js";
import { clock, duration, secondsAt } from "../times.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { length } from "../view.js";
import { button } from "./controls.js";

const MOST_BOOST_DB = 36;

function channels() {
  const count = state.file.channels;
  const names = count === 2 ? ["Left", "Right"] : Array.from({ length: count }, (_, index) => `Channel ${index + 1}`);
  const together = !state.file.are_all_restored ? "Those restored" : count === 2 ? "Both channels" : "All, mixed";
  const choose = ({ target }) => update({ channel: target.selectedIndex ? target.selectedIndex - 1 : null });
  return html`<select aria-label="Channel" title="Channel (H)" @change=${choose}>
    <option .selected=${state.channel === null}>${together}</option>
    ${names.map((name, index) => html`<option .selected=${state.channel === index}>${name}</option>`)}
  </select>`;
}

export function transport() {
  const label = !state.isPlaying ? "Play" : state.isWaitingForSound ? "Wait…" : "Pause";
  return html`${button("play", { label, className: "primary play" })}
    <div class="segments sounds" role="group" aria-label="What to hear">
      ${SOUNDS.map((sound) => button(sound, { pressed: state.hear === sound }))}
    </div>
    ${button("loop", { pressed: state.isLooping })} ${state.file.channels > 1 ? channels() : nothing}
    <label class="boost" title="Turns up all three alike">
      <input type="range" aria-label="Boost" max=${MOST_BOOST_DB} step="3" .value=${state.boostDb}
        @input=${({ target }) => update({ boostDb: target.valueAsNumber })} />+${state.boostDb} dB
    </label>
    <span id="place" class="muted">${place()}</span>`;
}

function place() {
  const { selection, repair, cursor } = state;
  const at = (frame) => html`<time>${clock(secondsAt(frame))}</time>`;
  if (selection) return html`${duration(length(selection) / state.file.frames_a_second)} selected from ${at(selection.start)}`;
  if (repair) return html`${repair.title} at <time>${repair.time}</time>`;
  return html`${at(cursor)} · drag to select`;
}

/** What Undo and Keep do, and what they cannot hold back in this file. */
export function explanation() {
  const { undo, keep } = state.file.despite;
  const still = (despite) => (despite ? html` <em>Still applied: ${despite}.</em>` : nothing);
  return html`<span><b>Undo</b> takes back single repairs.${still(undo)}</span>
    <span><b>Keep</b> spares a place from every repair.${still(keep)}</span>`;
}

export function actions() {
  const label = state.selection ? "Undo repairs" : state.repair?.is_undone ? "Repair again" : "Undo repair";
  return html`${button("undo", { label })} ${button("click")} ${button("gap")} ${button("keep")}
    <div class="segments zoom" role="group" aria-label="Zoom">
      ${button("zoomOut", { label: "Out" })} ${button("zoomIn", { label: "In" })} ${button("close")} ${button("whole")}
    </div>`;
}
