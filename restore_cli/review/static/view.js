// What is in view, where the cursor is, and what is selected.
import { state, update } from "./store.js";

const FEWEST_FRAMES = 24;
const CURSOR_STEPS = 50; // across the view

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const length = ({ start, stop }) => stop - start;
export const middle = ({ start, stop }) => Math.floor((start + stop) / 2);
export const frameAt = (share) => state.view.start + share * length(state.view);

/** A stretch of `frames` from `start`, moved and shortened as needed to lie within the audio. */
export function within(start, frames) {
  frames = Math.min(Math.round(Math.max(frames, FEWEST_FRAMES)), state.file.frames);
  start = clamp(Math.round(start), 0, state.file.frames - frames);
  return { start, stop: start + frames };
}

export const centre = (frame, frames = length(state.view)) => update({ view: within(frame - frames / 2, frames) });
export const pan = (views) => update({ view: within(frameAt(views), length(state.view)) });
export const isInView = (frame) => state.view.start <= frame && frame < state.view.stop;

/** The frame `fixed` stays where it is on the screen. */
export function zoom(factor, fixed) {
  const frames = length(within(0, length(state.view) * factor));
  update({ view: within(fixed - ((fixed - state.view.start) * frames) / length(state.view), frames) });
}

/** What the next action is about: the selection, or else the chosen repair. */
export const targetRange = () => state.selection ?? state.repair;

export function zoomOnTarget(factor) {
  const frame = targetRange() ? middle(targetRange()) : state.cursor;
  zoom(factor, isInView(frame) ? frame : middle(state.view));
}

export function placeCursor(frame) {
  const cursor = clamp(Math.round(frame), 0, state.file.frames - 1);
  update({ cursor, selection: null, repair: null });
  if (!isInView(cursor)) centre(cursor);
}

/** Selects from `anchor` to `frame`, and puts the cursor at `frame`. */
export function select(anchor, frame) {
  const [fixed, cursor] = [anchor, frame].map((each) => clamp(Math.round(each), 0, state.file.frames));
  const selection = fixed === cursor ? null : { start: Math.min(fixed, cursor), stop: Math.max(fixed, cursor) };
  update({ cursor, selection, repair: null });
}

export function moveCursor(direction, isSelecting) {
  const { cursor, selection } = state;
  const isNear = state.view.start <= cursor && cursor <= state.view.stop;
  const frame = isNear ? cursor + direction * Math.ceil(length(state.view) / CURSOR_STEPS) : middle(state.view);
  if (!isSelecting || !isNear) return placeCursor(frame);
  select(selection ? selection.start + selection.stop - cursor : cursor, frame);
  if (!isInView(state.cursor)) centre(state.cursor);
}

/** Brings a stretch into view with its surroundings, keeping the zoom if that suits it. */
export function reveal(stretch) {
  const fitting = Math.max(2 * state.file.rate, 2 * length(stretch));
  const suits = length(stretch) < length(state.view) && length(state.view) <= 2 * fitting;
  centre(middle(stretch), suits ? length(state.view) : fitting);
}
