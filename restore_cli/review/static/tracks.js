// The breaks between the tracks of a split output: going to them, and changing them.
import { change } from "./deciding.js";
import { state, showMessage } from "./store.js";
import { centre, length, placeCursor } from "./view.js";

const SECONDS_AROUND_A_BREAK = 20;

export const isSplit = () => state.file.tracks.length > 0;
export const hasBreaks = () => state.file.tracks.length > 1;

async function edit(values, words) {
  await change("edit_track", values);
  showMessage(words);
}

/** The index of the track whose start is nearest to the cursor. The first has no break before it. */
function nearestBreak() {
  const distances = state.file.tracks.map((track, index) => (index ? Math.abs(track.start - state.cursor) : Infinity));
  return distances.indexOf(Math.min(...distances));
}

export const addBreak = () => edit({ what: "add", frame: state.cursor }, "A new track starts here.");
export const moveBreak = (index = nearestBreak(), frame = state.cursor) =>
  edit({ what: "move", index, frame }, "The break is moved.");
export const deleteBreak = (index = nearestBreak()) => edit({ what: "delete", index }, "The two tracks are joined.");
export const nameTrack = (index, title) => edit({ what: "name", index, title }, "Named.");

export function showStart(track) {
  centre(track.start, Math.min(length(state.view), SECONDS_AROUND_A_BREAK * state.file.rate));
  placeCursor(track.start);
}

export function stepToTrack(direction) {
  const { tracks } = state.file;
  const track =
    direction > 0
      ? tracks.find(({ start }) => start > state.cursor)
      : tracks.findLast(({ start }) => start < state.cursor);
  if (track) showStart(track);
}
