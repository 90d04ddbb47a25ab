// The pointer on the charts: a click places the cursor, a drag selects, and the wheel or two fingers zoom.
import { enqueueAction } from "./commands.js";
import { chooseRepair } from "./stepping.js";
import { state, update } from "./store.js";
import { moveBreak } from "./tracks.js";
import { centre, clamp, frameAt, length, pan, placeCursor, select, zoom } from "./view.js";

const LEAST_DRAG_PIXELS = 4;
const WHEEL_PIXELS_TO_DOUBLE = 200;

function shareAcross(element, x) {
  const { left, width } = element.getBoundingClientRect();
  return (x - left) / width;
}

export function listenToDetail(overlay, marks) {
  const frameUnder = (x) => frameAt(clamp(shareAcross(overlay, x), 0, 1));
  const pointers = new Map(); // each pointer's horizontal position, by its id
  let drag = null;

  function pinch(x, newX, otherX) {
    const [apart, newApart] = [x, newX].map((each) => Math.max(Math.abs(each - otherX), 10 * LEAST_DRAG_PIXELS));
    zoom(apart / newApart, frameUnder((x + otherX) / 2));
    pan((x - newX) / 2 / overlay.clientWidth);
  }

  function dragBreak(pointed) {
    const frame = state.file.tracks[drag.track].start + pointed - drag.anchor;
    update({ draggedBreak: { index: drag.track, frame: clamp(Math.round(frame), 0, state.file.frames) } });
  }

  overlay.onpointerdown = (event) => {
    if (event.button !== 0) return;
    overlay.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event.clientX);
    drag = pointers.size === 1 ? { x: event.clientX, anchor: frameUnder(event.clientX), hasMoved: false } : null;
    if (drag) drag.track = Number(event.target.dataset.track); // NaN unless a break's flag is held
  };
  overlay.onpointermove = ({ pointerId, clientX }) => {
    if (!pointers.has(pointerId)) return;
    const other = [...pointers].find(([id]) => id !== pointerId);
    if (other) pinch(pointers.get(pointerId), clientX, other[1]);
    pointers.set(pointerId, clientX);
    if (drag && (drag.hasMoved ||= Math.abs(clientX - drag.x) >= LEAST_DRAG_PIXELS)) {
      if (drag.track) dragBreak(frameUnder(clientX));
      else select(drag.anchor, frameUnder(clientX));
    }
  };
  overlay.onpointerup = (event) => {
    const dragged = state.draggedBreak;
    if (dragged) enqueueAction(() => moveBreak(dragged.index, dragged.frame));
    else if (drag && !drag.hasMoved) {
      const near = Math.round(drag.anchor);
      if (event.clientY < marks.getBoundingClientRect().bottom) enqueueAction(() => chooseRepair({ near }));
      else placeCursor(near);
    }
    overlay.onpointercancel(event);
  };
  overlay.onpointercancel = ({ pointerId }) => {
    pointers.delete(pointerId);
    drag = null;
    if (state.draggedBreak) update({ draggedBreak: null });
  };
  overlay.onwheel = (event) => {
    event.preventDefault();
    const { deltaX, deltaY } = event;
    if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) pan((deltaX || deltaY) / overlay.clientWidth);
    else zoom(2 ** (deltaY / WHEEL_PIXELS_TO_DOUBLE), frameUnder(event.clientX));
  };
}

/** The strip is the whole recording, and pointing in it takes the view there. */
export function listenToStrip(overlay) {
  function go(event) {
    const frame = clamp(shareAcross(overlay, event.clientX), 0, 1) * state.file.frames;
    centre(frame, Math.min(length(state.view), state.file.frames / 4));
    placeCursor(frame);
  }
  overlay.onpointerdown = (event) => {
    overlay.setPointerCapture(event.pointerId);
    go(event);
  };
  overlay.onpointermove = (event) => overlay.hasPointerCapture(event.pointerId) && go(event);
}
