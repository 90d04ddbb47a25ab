// The top of the page: the file's facts, saving, and what a person must know before going on.
import { COMMANDS, enqueueAction, isPossible } from "../commands.js";
import { discardSetAside, needsSaving } from "../deciding.js";
import { state } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { button } from "./controls.js";

export const facts = () => [...state.file.facts, ...state.file.notes].map((fact) => html`<span>${fact}</span>`);

const changes = (count) => `${count} change${count > 1 ? "s" : ""}`;

function reviewedLabel() {
  const { saving, is_marked: isMarked, is_reviewed: isReviewed } = state.file;
  if (needsSaving()) return "Save as reviewed";
  return isReviewed ? "✓ Reviewed" : saving && isMarked ? "Reviewed once saved" : "Mark reviewed";
}

export function fileButtons() {
  const { unsaved, saving, is_reviewed: isReviewed } = state.file;
  const label = saving ? "Saving…" : unsaved ? `Save ${changes(unsaved)}` : "Save";
  return html`${button("help", { className: "hints" })}
    ${button("reviewed", { label: reviewedLabel(), pressed: isReviewed })}
    ${button("save", { label, className: "primary" })}
    ${isPossible(COMMANDS.nextFile) ? button("nextFile") : nothing}`;
}

function saveNotice() {
  const { saving, failure, list } = state.file;
  if (saving)
    return html`<p class="notice"><progress aria-label="Saving" value=${saving.share}></progress>${saving.pass}</p>`;
  if (failure)
    return html`<p class="notice fault" role="alert">Not saved: ${failure}. Your decisions are still here.</p>`;
  if (list.has_changed)
    return html`<p class="notice">A list of this file has changed since it was made. Save to apply it.</p>`;
  return nothing;
}

export function notices() {
  const { storage_fault: storageFault, set_aside: setAside } = state.file;
  const unstored = html`<p class="notice fault" role="alert">
    Unsaved decisions will be lost when the command stops: ${storageFault}.
  </p>`;
  const replaced = html`<p class="notice">
    The input has been replaced. Set aside, and not applied: ${changes(setAside)} to the earlier recording.
    <button class="plain" name="discard" @click=${() => enqueueAction(discardSetAside)}>Discard</button>
  </p>`;
  return [saveNotice(), storageFault ? unstored : nothing, setAside ? replaced : nothing];
}
