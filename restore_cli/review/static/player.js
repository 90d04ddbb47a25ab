// Keeps playback in step with the page's state: which sound is heard, over which stretch, and from where.
import { Feed } from "./feed.js";
import { showError, state, update, watch } from "./store.js";
import { clamp, isInView, length, targetRange, within } from "./view.js";

const WEIGHTS = { before: { before: 1, after: 0 }, after: { before: 0, after: 1 }, removed: { before: 1, after: -1 } };
const SHORTEST_LOOP_SECONDS = 1.5;
const LEAD_SECONDS = 0.4; // at least, on each side of a repair or a selection
const CHUNKS_AHEAD = 6;

export const SOUNDS = Object.keys(WEIGHTS);
let context;
let playhead = 0;
export const playheadFrame = () => playhead;

/** The selection or the repair with its surroundings, or else what is in view. */
function loop() {
  const stretch = targetRange() ?? state.view;
  const lead = targetRange() ? LEAD_SECONDS * state.file.rate : 0;
  const frames = Math.max(length(stretch) + 2 * lead, SHORTEST_LOOP_SECONDS * state.file.rate);
  return within(stretch.start - (frames - length(stretch)) / 2, frames);
}

const limits = () => (state.isLooping ? loop() : { start: 0, stop: state.file.frames });

function beginning() {
  const { start, stop } = limits();
  if (targetRange()) return loop().start;
  return start <= state.cursor && state.cursor < stop ? state.cursor : start;
}

export function togglePlaying() {
  context.resume();
  update(state.isPlaying && !targetRange() ? { isPlaying: false, cursor: playhead } : { isPlaying: !state.isPlaying });
}

/** `onPlayhead` is called with each new position. These bypass the store, which would redraw the page each time. */
export async function startPlayer(onPlayhead) {
  const { rate, chunk_frames: chunkFrames } = state.file.sound;
  context = new AudioContext({ sampleRate: rate });
  await context.audioWorklet.addModule(new URL("mixer.js", import.meta.url));
  const mixer = new AudioWorkletNode(context, "mixer", { outputChannelCount: [2], processorOptions: { chunkFrames } });
  const volume = new GainNode(context);
  mixer.connect(volume).connect(context.destination);

  const send = (...message) => mixer.port.postMessage(message);
  const played = (frame) => Math.round((frame * rate) / state.file.rate); // a few rates are resampled for playing
  const feed = new Feed(send, (error) => {
    update({ isPlaying: false });
    showError(error);
  });

  function supply() {
    const chunkAt = (frame) => Math.floor(played(frame) / chunkFrames);
    const [first, last] = [limits().start, limits().stop - 1].map(chunkAt);
    const now = clamp(chunkAt(playhead), first, last);
    feed.supply(Array.from({ length: CHUNKS_AHEAD }, (_, step) => first + ((now - first + step) % (last + 1 - first))));
  }

  function restart() {
    playhead = beginning();
    send("seek", played(playhead));
    supply();
  }

  mixer.port.onmessage = ({ data }) => {
    if (data.hasEnded) return update({ isPlaying: false });
    if (!state.isPlaying) return;
    const wasInView = isInView(playhead);
    playhead = Math.round((data.position * state.file.rate) / rate);
    const canFollow = !state.isLooping && length(state.view) >= state.file.rate;
    if (canFollow && wasInView && !isInView(playhead)) update({ view: within(playhead, length(state.view)) });
    onPlayhead(playhead);
    supply();
  };

  watch(
    () => [state.file.revision, state.channel],
    () => {
      feed.forget();
      if (targetRange() || !state.isPlaying) restart();
      else supply();
    },
  );
  watch(
    () => [state.isLooping, limits().start, limits().stop],
    () => {
      const { start, stop } = limits();
      send("setTransport", { isLooping: state.isLooping, start: played(start), stop: played(stop) });
    },
  );
  watch(() => [state.cursor, targetRange()?.start, targetRange()?.stop, state.isPlaying], restart);
  watch(
    () => [state.isPlaying, state.hear],
    () => send("setTransport", { isPlaying: state.isPlaying, ...WEIGHTS[state.hear] }),
  );
  watch(
    () => [state.boostDb],
    () => volume.gain.setTargetAtTime(10 ** (state.boostDb / 20), context.currentTime, 0.01),
  );
  addEventListener("pagehide", () => update({ isPlaying: false }));
}
