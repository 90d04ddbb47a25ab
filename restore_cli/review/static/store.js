// The page's state, and the watchers that run when it changes. Positions are frames of the output.

const INITIAL_VIEW = {
  view: { start: 0, stop: Infinity },
  cursor: 0,
  selection: null,
  repair: null, // the chosen one
  order: "size",
  visited: null, // the `place` in that order of the last repair that was chosen
  hear: "after",
  channel: null,
  isLooping: true,
  boostDb: 0,
};

export const state = {
  ...INITIAL_VIEW,
  ...JSON.parse(sessionStorage.getItem(location.pathname)),
  file: null, // the server's description of the file, from the `state` endpoint
  draggedBreak: null, // the index of a track whose start is being dragged, and the frame that it has reached
  columns: 0,
  isPlaying: false,
  isWaitingForSound: false,
  pendingTasks: 0,
  message: null,
};

const watchers = [];
let isDue = false;

export function update(values) {
  Object.assign(state, values);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const watcher of watchers) watcher();
  });
}

/** Runs `effect` now, and whenever one of the values that `select` lists has changed. */
export function watch(select, effect) {
  let last = null;
  const watcher = () => {
    const values = select();
    if (last?.every((value, index) => value === values[index])) return;
    last = values;
    effect();
  };
  watchers.push(watcher);
  watcher();
}

/** Stores the view, so that reload and Back return to the same place. The server holds the decisions. */
export function rememberPlace() {
  const entries = () => Object.keys(INITIAL_VIEW).map((key) => [key, state[key]]);
  watch(
    () => entries().flat(),
    () => sessionStorage.setItem(location.pathname, JSON.stringify(Object.fromEntries(entries()))),
  );
}

export const showMessage = (text) => update({ message: { text } });
export const showError = (error) => update({ message: { text: error.message, isFault: true } });

/** Runs `work` with the page marked as busy, and shows any failure as a message. */
export async function whileBusy(work) {
  update({ pendingTasks: state.pendingTasks + 1 });
  await work().catch(showError);
  update({ pendingTasks: state.pendingTasks - 1 });
}
