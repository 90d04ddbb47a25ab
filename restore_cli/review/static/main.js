// A file's page: opens the file, and joins the parts.
import { drawMarks } from "./charts/marks.js";
import { movePlayhead, overStage, overStrip } from "./charts/overlay.js";
import { drawSpectrogram } from "./charts/spectrogram.js";
import { drawStrip } from "./charts/strip.js";
import { drawWaveform } from "./charts/waveform.js";
import { afterOthers } from "./commands.js";
import { listenToStage, listenToStrip } from "./gestures.js";
import { listenToKeys } from "./keyboard.js";
import { keepAllLoaded, refresh } from "./loading.js";
import { actions, transport } from "./panels/bench.js";
import { decisions } from "./panels/decisions.js";
import { facts, filing, notices } from "./panels/header.js";
import { help } from "./panels/help.js";
import { repairs } from "./panels/repairs.js";
import { trial } from "./panels/trial.js";
import { startPlayer } from "./player.js";
import { refreshRepairs } from "./stepping.js";
import { errand, rememberPlace, state, tell, update, watch } from "./store.js";
import { render } from "./vendor/lit-html/lit-html.js";
import { clamp } from "./view.js";

const MOST_COLUMNS = 2400;
const PANELS = { facts, filing, notices, transport, actions, repairs, trial, decisions, help };
const find = (selector) => document.querySelector(selector);

function showStatus() {
  document.body.ariaBusy = state.errands > 0;
  find("#message").textContent = state.message?.text ?? "";
  find("#message").className = state.message?.isFault ? "fault" : "";
}

function showPanels() {
  for (const [id, panel] of Object.entries(PANELS)) render(panel(), find(`#${id}`));
  render(overStage(), find("#stage .overlay"));
  render(overStrip(), find("#strip .overlay"));
  if (!state.isPlaying) find("#playhead").hidden = true;
}

function showCharts() {
  const overlay = find("#stage .overlay");
  const measure = () => update({ columns: clamp(overlay.clientWidth, 1, MOST_COLUMNS) });
  measure();
  new ResizeObserver(measure).observe(overlay);
  drawStrip(find("#strip .chart"));
  drawMarks(find("#marks"));
  drawWaveform(find("#waveform"));
  drawSpectrogram(find("#spectrogram"));
  listenToStage(overlay, find("#marks"));
  listenToStrip(find("#strip .overlay"));
}

async function open() {
  tell("Opening…");
  await refresh();
  update({ message: null });
  find("main").hidden = false;
  watch(() => [{}], showPanels); // after every change; only what differs is touched
  showCharts();
  keepAllLoaded();
  watch(
    () => [state.file.revision, state.channel],
    () => afterOthers(refreshRepairs),
  );
  rememberPlace();
  listenToKeys();
  await startPlayer((frame) => movePlayhead(find("#playhead"), frame));
}

errand(open);
watch(() => [state.errands, state.message], showStatus);
