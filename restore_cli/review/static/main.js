// A file's page: opens the file, and joins the parts.
import { drawMarks } from "./charts/marks.js";
import { movePlayhead, overDetail, overStrip } from "./charts/overlay.js";
import { drawSpectrogram } from "./charts/spectrogram.js";
import { drawStrip } from "./charts/strip.js";
import { drawWaveform } from "./charts/waveform.js";
import { enqueue } from "./commands.js";
import { listenToDetail, listenToStrip } from "./gestures.js";
import { listenToKeys } from "./keyboard.js";
import { keepAllLoaded, refresh } from "./loading.js";
import { actions, explanation, transport } from "./panels/toolbars.js";
import { decisions } from "./panels/decisions.js";
import { facts, fileButtons, notices } from "./panels/header.js";
import { findings } from "./panels/findings.js";
import { help } from "./panels/help.js";
import { repairs } from "./panels/repairs.js";
import { tracks } from "./panels/tracks.js";
import { trial } from "./panels/trial.js";
import { startPlayer } from "./player.js";
import { followSaves } from "./saves.js";
import { refreshRepairs } from "./stepping.js";
import { whileBusy, rememberPlace, state, showMessage, update, watch } from "./store.js";
import { render } from "./vendor/lit-html/lit-html.js";
import { clamp } from "./view.js";

const MOST_COLUMNS = 2400;
const PANELS = {
  ...{ facts, fileButtons, notices, transport, actions, explanation, findings },
  ...{ repairs, decisions, tracks, trial, help },
};
const find = (selector) => document.querySelector(selector);

function showStatus() {
  document.body.ariaBusy = state.pendingTasks > 0;
  find("#message").textContent = state.message?.text ?? "";
  find("#message").className = state.message?.isFault ? "fault" : "";
}

function showPanels() {
  for (const [id, panel] of Object.entries(PANELS)) render(panel(), find(`#${id}`));
  render(overDetail(), find("#detail .overlay"));
  render(overStrip(), find("#strip .overlay"));
  if (!state.isPlaying) find("#playhead").hidden = true;
}

function showCharts() {
  const overlay = find("#detail .overlay");
  const measure = () => update({ columns: clamp(overlay.clientWidth, 1, MOST_COLUMNS) });
  measure();
  new ResizeObserver(measure).observe(overlay);
  drawStrip(find("#strip .chart"));
  drawMarks(find("#marks"));
  drawWaveform(find("#waveform"));
  drawSpectrogram(find("#spectrogram"));
  listenToDetail(overlay, find("#marks"));
  listenToStrip(find("#strip .overlay"));
}

async function open() {
  showMessage("Opening…");
  await refresh();
  update({ message: null });
  find("main").hidden = false;
  watch(() => [{}], showPanels); // a new object never compares equal, so this renders after every update
  showCharts();
  keepAllLoaded();
  watch(
    () => [state.file.revision, state.channel],
    () => enqueue(refreshRepairs),
  );
  rememberPlace();
  listenToKeys();
  await startPlayer((frame) => movePlayhead(find("#playhead"), frame));
}

whileBusy(open);
addEventListener("pageshow", () => followSaves().catch(console.warn));
watch(() => [state.pendingTasks, state.message], showStatus);
