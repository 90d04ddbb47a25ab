// The page's state, and who is told when it changes. Positions are frames of the output.

const PLACE = {
  view: { start: 0, stop: Infinity },
  cursor: 0,
  selection: null,
  repair: null, // the chosen one
  order: "size",
  rank: -1, // where stepping has come to in that order
  hear: "after",
  channel: null,
  isLooping: true,
  boostDb: 0,
};

export const state = {
  ...PLACE,
  ...JSON.parse(sessionStorage.getItem(location.pathname)),
  file: null, // what the server says of it
  columns: 0,
  isPlaying: false,
  isWaitingForSound: false,
  errands: 0,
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

/** So that reload and Back return to the same place. The decisions themselves are with the server. */
export function rememberPlace() {
  const entries = () => Object.keys(PLACE).map((key) => [key, state[key]]);
  watch(
    () => entries().flat(),
    () => sessionStorage.setItem(location.pathname, JSON.stringify(Object.fromEntries(entries()))),
  );
}

export const tell = (text) => update({ message: { text } });
export const complain = (error) => update({ message: { text: error.message, isFault: true } });

/** Work that the page shows itself busy with. A failure becomes a message. */
export async function errand(work) {
  update({ errands: state.errands + 1 });
  await work().catch(complain);
  update({ errands: state.errands - 1 });
}
