// The top of the page: the file's facts, saving, and what a person must know before going on.
import { COMMANDS, isPossible } from "../commands.js";
import { state } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { button } from "./controls.js";

export const facts = () => [...state.file.facts, ...state.file.notes].map((fact) => html`<span>${fact}</span>`);

export function fileButtons() {
  const { unsaved, saving, is_reviewed: isReviewed } = state.file;
  const label = saving ? "Saving…" : unsaved ? `Save ${unsaved} change${unsaved > 1 ? "s" : ""}` : "Save";
  return html`${button("help", { className: "hints" })}
    ${button("reviewed", { label: isReviewed ? "✓ Reviewed" : "Mark reviewed", pressed: isReviewed })}
    ${button("save", { label, className: "primary" })}
    ${isPossible(COMMANDS.nextFile) ? button("nextFile") : nothing}`;
}

export function notices() {
  const { saving, failure, list } = state.file;
  if (saving)
    return html`<p class="notice"><progress aria-label="Saving" value=${saving.share}></progress>${saving.pass}</p>`;
  if (failure)
    return html`<p class="notice fault" role="alert">Not saved: ${failure}. Your decisions are still here.</p>`;
  if (list.has_changed)
    return html`<p class="notice">A list of this file has changed since it was made. Save to apply it.</p>`;
  return nothing;
}
