// Making decisions, taking them back, and saving them.
import { refresh } from "./loading.js";
import { playheadFrame } from "./player.js";
import { post } from "./server.js";
import { refreshRepairs } from "./stepping.js";
import { state, showMessage, update } from "./store.js";
import { targetRange } from "./view.js";

/** Posts a change. The page is refreshed even after a refusal, which often means that the files have changed. */
export async function change(name, values) {
  const answer = await post(name, values).finally(refresh);
  await refreshRepairs();
  return answer;
}

/** Posts a decision, and switches playback from Before to After so that its effect is heard. */
async function decide(name, values, words) {
  const answer = await change(name, values);
  if (state.hear === "before") update({ hear: "after" });
  showMessage(answer?.message ?? words);
}

function done(what) {
  const despite = state.file.despite[what];
  if (what === "undo") return despite ? `Undone. Still applied there: ${despite}.` : "Undone.";
  return despite ? `Kept from repairs. Still applied there: ${despite}.` : "Kept untouched.";
}

export function markClick() {
  const start = Math.min(state.isPlaying ? playheadFrame() : state.cursor, state.file.frames - 1);
  const stretch = state.selection ?? { start, stop: start + 1, at: state.isPlaying ? "playhead" : "cursor" };
  return decide("mark", { what: "click", channel: state.channel, ...stretch });
}

/** Marks the selection, or else the chosen repair. */
export function mark(what) {
  const { start, stop } = targetRange();
  return decide("mark", { what, channel: state.channel, start, stop }, done(what));
}

export function undo() {
  if (state.selection) return mark("undo");
  return decide(state.repair.is_undone ? "repair_again" : "add", state.repair.undo, done("undo"));
}

export const withdraw = (decision) => decide("withdraw", decision, "Taken back.");
export const reinstate = (decision) => decide("add", decision, "It stands again.");
export const stepBack = () => decide("step_back", {}, "The last step is taken back.");
export const trySetting = (name, value) => decide("try_setting", { name, value }, "Trying it wherever you listen.");
export const discardSetAside = () => change("discard_set_aside");

export function switchKind({ name, is_heard: isHeard }, to) {
  const words = to === "off" ? "is left as it is" : "is repaired if it is found";
  return decide("switch_kind", { name, to }, `Now ${name} ${words}.${isHeard ? "" : " Save to hear that."}`);
}

export const needsSaving = () => !state.file.saving && (state.file.unsaved > 0 || state.file.list.has_changed);

/** A file counts as reviewed only when its decisions are in the audio, so marking it saves them. */
export async function toggleReviewed() {
  await change("mark_reviewed", { is_reviewed: !state.file.is_marked || needsSaving() });
  if (needsSaving()) await save();
}

export async function save() {
  // Set the saving state here, because a short file may be finished before the next poll could see it.
  const begun = () => update({ file: { ...state.file, saving: { pass: "starting", share: 0 } } });
  await post("save", { digest: state.file.list.digest }).then(begun).finally(refresh);
}
