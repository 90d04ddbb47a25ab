// Keeping what is shown in step with the server. Only what is in view is fetched.
import { getJson } from "./server.js";
import { whileBusy, state, showError, showMessage, update, watch } from "./store.js";
import { middle, within } from "./view.js";

const POLL_MS = 300;
const STRIP_COLUMNS = 300;
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
let lastRefresh = 0;

export async function refresh() {
  const number = ++lastRefresh;
  const file = await getJson("state");
  if (number !== lastRefresh) return;
  if (state.file && file.rate !== state.file.rate) return location.reload(); // the player is made for one rate
  if (state.file?.saving && !file.saving && !file.failure) {
    showMessage(`Saved in ${file.list.name}, and the file is redone.`);
  }
  if (state.file && file.input !== state.file.input) update({ selection: null, repair: null, visited: null });
  if (file.saving) pause(POLL_MS).then(() => whileBusy(refresh));
  update({ file, channel: state.channel < file.channels ? state.channel : null });
  if (!(state.view.stop > 0 && state.view.stop <= file.frames)) update({ view: within(0, file.frames) });
}

/**
 * Fetches the endpoint `name` into `state[name]` whenever `parameters()` changes.
 * One request runs at a time, and changes made meanwhile lead to one more.
 */
function keepLoaded(name, parameters, prepared = (answer) => answer) {
  const key = () => JSON.stringify([state.file.revision, parameters()]);
  let isLoading = false;

  async function load() {
    if (isLoading) return;
    isLoading = true;
    const [asked, values] = [key(), parameters()];
    let answer;
    await whileBusy(async () => {
      answer = await prepared(await getJson(name, values));
      update({ [name]: { ...values, answer } });
    });
    isLoading = false;
    if (asked !== key()) load();
    else if (answer?.is_partial) pause(2 * POLL_MS).then(load);
  }
  watch(() => [key()], load);
}

async function withImages(answer) {
  const images = answer.images.map((src) => Object.assign(new Image(), { src }));
  await Promise.all(images.map((image) => image.decode()));
  return { ...answer, images };
}

/** A long recording takes a while, so the page does not count as busy meanwhile. */
const loadBlanks = () => getJson("blanks").then((blanks) => update({ blanks }), showError);

export function keepAllLoaded() {
  const inView = () => ({ ...state.view, channel: state.channel, columns: state.columns });
  keepLoaded("marks", inView);
  keepLoaded("waveform", inView);
  keepLoaded("spectrogram", inView, withImages);
  keepLoaded("density", () => ({ start: 0, stop: state.file.frames, channel: state.channel, columns: STRIP_COLUMNS }));
  keepLoaded("decisions", () => ({ near: middle(state.view) }));
  watch(() => [state.file.input, state.file.frames], loadBlanks);
  // The list may have been edited, or the file redone, while the person was elsewhere.
  addEventListener("focus", () => whileBusy(refresh));
  addEventListener("pageshow", (event) => event.persisted && whileBusy(refresh));
}
