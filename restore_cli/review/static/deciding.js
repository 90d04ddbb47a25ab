// Making decisions, taking them back, and saving them.
import { refresh } from "./loading.js";
import { post } from "./server.js";
import { refreshRepairs } from "./stepping.js";
import { state, showMessage, update } from "./store.js";

/** Posts a change. The page is refreshed even after a refusal, which often means that the files have changed. */
export async function change(name, values) {
  await post(name, values).finally(refresh);
  await refreshRepairs();
}

/** Posts a decision, and switches playback from Before to After so that its effect is heard. */
async function decide(name, values, words) {
  await change(name, values);
  if (state.hear === "before") update({ hear: "after" });
  showMessage(words);
}

export function mark(what) {
  const { selection, cursor, channel, file } = state;
  const start = Math.min(cursor, file.frames - 1);
  const stretch = selection ?? { start, stop: start + 1, is_point: true };
  const words = { undo: "Undone.", click: "Click marked.", gap: "Gap marked.", keep: "Kept untouched." };
  return decide("mark", { what, channel, ...stretch }, words[what]);
}

export function undo() {
  if (state.selection) return mark("undo");
  const { undo, undone_by: undoneBy } = state.repair;
  return undoneBy ? decide("withdraw", undoneBy, "The repair is back.") : decide("add", undo, "Undone.");
}

export const withdraw = (decision) => decide("withdraw", decision, "Taken back.");
export const reinstate = (decision) => decide("add", decision, "It stands again.");
export const stepBack = () => decide("step_back", {}, "The last step is taken back.");
export const trySetting = (name, value) => decide("try_setting", { name, value }, "Trying it wherever you listen.");
export const toggleReviewed = () => change("mark_reviewed", { is_reviewed: !state.file.is_reviewed });

export async function save() {
  // Set the saving state here, because a short file may be finished before the next poll could see it.
  const begun = () => update({ file: { ...state.file, saving: { pass: "starting", share: 0 } } });
  await post("save", { digest: state.file.list.digest }).then(begun).finally(refresh);
}
