// Other settings for this file, heard before they are saved.
import { enqueueAction } from "../commands.js";
import { switchKind, trySetting } from "../deciding.js";
import { state, update } from "../store.js";
import { html } from "../vendor/lit-html/lit-html.js";
import { capitalised, keyHint } from "./controls.js";

function slider({ name, stage, help, value: settled, most, step, unit }) {
  const value = state.sliding?.[name] ?? settled;
  const shown = value === null ? "chosen on saving" : `${step < 1 ? value.toFixed(2) : value} ${unit}`.trim();
  const isIdle = state.file.kinds.find((kind) => kind.name === stage).is_on === false;
  const slide = ({ target }) => update({ sliding: { [name]: target.valueAsNumber } });
  const settle = ({ target: { valueAsNumber: wanted } }) =>
    enqueueAction(() =>
      trySetting(name, wanted).finally(() => state.sliding?.[name] === wanted && update({ sliding: null })),
    );
  return html`<label for=${name}>
      ${capitalised(name)} <strong>${shown}</strong>
      <small class="muted">${isIdle ? `needs ${stage}` : ""}<br />${help}</small>
    </label>
    <input id=${name} type="range" max=${Math.max(most, value)} step=${step} .value=${value ?? most / 2}
      @input=${slide} @change=${settle} />`;
}

/** `is_on` is null where the survey of `--profile auto` is still to decide. */
function chip(kind) {
  const isOn = () => state.file.kinds.find(({ name }) => name === kind.name).is_on;
  const toggle = () => switchKind(kind, isOn() ? "off" : "on");
  return html`<button class="chip" name=${kind.name} aria-pressed=${kind.is_on ?? "mixed"}
    @click=${() => enqueueAction(toggle)}>${kind.name}${kind.is_on === null ? "?" : ""}${kind.is_heard ? "" : "*"}</button>`;
}

export function trial() {
  const { sliders, kinds } = state.file;
  const isAnyOpen = kinds.some((kind) => kind.is_on === null);
  return html`<div class="row spread"><h2>Try other settings</h2>${keyHint("T")}</div>
    ${sliders.map(slider)}
    <span>Remove <small class="muted">* heard once saved${isAnyOpen ? " · ? chosen on saving" : ""}</small></span>
    <div class="row chips" role="group" aria-label="Remove">${kinds.map(chip)}</div>`;
}
