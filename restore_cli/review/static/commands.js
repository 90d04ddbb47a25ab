// The table of commands and their keys. The buttons, the keyboard handler and the help are all built from it.
import { mark, markClick, needsSaving, save, stepBack, toggleReviewed, undo } from "./deciding.js";
import { togglePlaying } from "./player.js";
import { changeOrder, ORDERS, step } from "./stepping.js";
import { whileBusy, showMessage, state, update } from "./store.js";
import { addBreak, deleteBreak, hasBreaks, isSplit, moveBreak, stepToTrack } from "./tracks.js";
import { centre, length, middle, moveCursor, pan, placeCursor, targetRange, zoomOnTarget } from "./view.js";

let queue = Promise.resolve();

/** Runs `work` after all earlier work, so that requests reach the server in order however fast keys are pressed. */
export function enqueue(work) {
  const earlier = queue;
  queue = whileBusy(() => earlier.then(work));
}

/** Enqueues something that the user asked for, and clears the message of the previous action. */
export function enqueueAction(work) {
  update({ message: null });
  enqueue(work);
}

const following = (values, value) => values[(values.indexOf(value) + 1) % values.length];
const hear = (sound) => () => update({ hear: sound });
const hasOthers = () => Boolean(document.querySelector("#files"));
const isIdle = () => !state.file.saving;
const hasSelection = () => isIdle() && Boolean(state.selection);

function nextChannel() {
  update({ channel: following([null, ...Array(state.file.channels).keys()], state.channel) });
}

function zoomToTarget() {
  centre(middle(targetRange()), (state.selection ? 1.2 : 4) * length(targetRange()));
}

// `run` is called at once, and `send` is queued behind other requests. `when` says whether the command is enabled.
export const GROUPS = {
  Listen: {
    play: { keys: ["Space"], label: "Play or pause", run: togglePlaying },
    before: { keys: ["1"], label: "Before", run: hear("before") },
    after: { keys: ["2"], label: "After", run: hear("after") },
    removed: { keys: ["3"], label: "Removed", run: hear("removed") },
    flip: { keys: ["X"], label: "Before or after", run: () => hear(state.hear === "before" ? "after" : "before")() },
    loop: { keys: ["L"], label: "Loop", run: () => update({ isLooping: !state.isLooping }) },
    channel: { keys: ["H"], label: "Next channel", run: nextChannel, when: () => state.file.channels > 1 },
  },
  Look: {
    zoomIn: { keys: ["+", "="], label: "Zoom in", run: () => zoomOnTarget(1 / 2.5) },
    zoomOut: { keys: ["-"], label: "Zoom out", run: () => zoomOnTarget(2.5) },
    close: { keys: ["Z"], label: "Close up", run: zoomToTarget, when: () => Boolean(targetRange()) },
    whole: { keys: ["0"], label: "Whole", run: () => centre(0, state.file.frames) },
    earlier: { keys: [","], label: "Scroll back", run: () => pan(-0.8) },
    later: { keys: ["."], label: "Scroll on", run: () => pan(0.8) },
    start: { keys: ["Home"], label: "To the start", run: () => placeCursor(0) },
  },
  Choose: {
    next: { keys: ["N"], label: "Next repair", send: () => step(1) },
    previous: { keys: ["P"], label: "Previous repair", send: () => step(-1) },
    order: { keys: ["O"], label: "By size, doubt or time", send: () => changeOrder(following(ORDERS, state.order)) },
    left: { keys: ["←"], label: "Cursor back", run: () => moveCursor(-1, false) },
    right: { keys: ["→"], label: "Cursor on", run: () => moveCursor(1, false) },
    selectLeft: { keys: ["Shift ←"], label: "Select back", run: () => moveCursor(-1, true) },
    selectRight: { keys: ["Shift →"], label: "Select on", run: () => moveCursor(1, true) },
    clear: {
      keys: ["Esc"],
      label: "Choose nothing",
      run: () => update({ selection: null, repair: null, message: null }),
    },
  },
  Decide: {
    undo: {
      keys: ["U"],
      label: "Undo repair",
      send: undo,
      when: () => isIdle() && Boolean(state.selection ?? state.repair?.undo),
    },
    click: { keys: ["C"], label: "Mark click", send: markClick, when: isIdle },
    gap: { keys: ["G"], label: "Mark gap", send: () => mark("gap"), when: hasSelection },
    keep: { keys: ["K"], label: "Keep", send: () => mark("keep"), when: () => isIdle() && Boolean(targetRange()) },
    trial: { keys: ["T"], label: "Go to the settings", run: () => document.querySelector("#trial input").focus() },
    back: { keys: ["Backspace"], label: "Step back", send: stepBack, when: () => isIdle() && state.file.has_steps },
  },
  Tracks: {
    nextTrack: { keys: ["]"], label: "Next track", run: () => stepToTrack(1), when: isSplit },
    previousTrack: { keys: ["["], label: "Previous track", run: () => stepToTrack(-1), when: isSplit },
    addBreak: { keys: ["B"], label: "Start a track here", send: addBreak, when: () => isIdle() && isSplit() },
    moveBreak: { keys: ["V"], label: "Move the nearest break here", send: moveBreak, when: () => isIdle() && hasBreaks() },
    deleteBreak: { keys: ["D"], label: "Delete the nearest break", send: deleteBreak, when: () => isIdle() && hasBreaks() },
  },
  File: {
    save: { keys: ["S"], label: "Save", send: save, when: needsSaving },
    reviewed: { keys: ["M"], label: "Save and mark as reviewed", send: toggleReviewed },
    nextFile: { keys: ["J"], label: "Next file", send: () => location.assign("next"), when: hasOthers },
    files: { keys: ["F"], label: "All files", send: () => location.assign("../../"), when: hasOthers },
    help: { keys: ["?"], label: "Keys", run: () => document.querySelector("#help").showModal() },
  },
};

export const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
export const isPossible = (command) => command.when?.() ?? true;

export function perform(command) {
  const refuse = () => state.file.saving && showMessage("The file is being saved. Wait until that is done.");
  if (command.send) enqueueAction(() => (isPossible(command) ? command.send() : refuse()));
  else if (isPossible(command)) command.run();
}
