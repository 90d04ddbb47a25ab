// Other settings for this file, heard before they are saved.
import { enqueueAction } from "../commands.js";
import { trySetting } from "../deciding.js";
import { state, update } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { capitalised, keyHint } from "./controls.js";

function takeBack(name) {
  const { is_unsaved: isUnsaved, is_saved: isSaved } = state.file.settings[name];
  if (!isUnsaved && !isSaved) return nothing;
  return html`<button class="plain" aria-label="Take back: ${name}"
    @click=${() => enqueueAction(() => trySetting(name, null))}>
    <em>${isUnsaved ? "unsaved" : "saved"}</em> Take back
  </button>`;
}

function slider({ name, stage, most, step, unit }) {
  const shown = (value) => `${step < 1 ? value.toFixed(2) : value} ${unit}`.trim();
  const value = state.sliding?.[name] ?? state.file.settings[name].value;
  const remark = state.file.settings.remove.value.includes(stage) ? "" : `needs ${stage}`;
  const slide = ({ target }) => update({ sliding: { [name]: target.valueAsNumber } });
  const settle = ({ target: { valueAsNumber: wanted } }) =>
    enqueueAction(() =>
      trySetting(name, wanted).finally(() => state.sliding?.[name] === wanted && update({ sliding: null })),
    );
  return html`<div class="row spread">
      <label for=${name}>
        ${capitalised(name)} <strong>${shown(value)}</strong> <small class="muted">${remark}</small>
      </label>
      ${takeBack(name)}
    </div>
    <input id=${name} type="range" max=${Math.max(most, value)} step=${step} .value=${value}
      @input=${slide} @change=${settle} />`;
}

function chip({ name, is_heard: isHeard }) {
  const chosen = () => state.file.settings.remove.value;
  const others = () => chosen().filter((each) => each !== name);
  const toggle = () => trySetting("remove", chosen().includes(name) ? others() : [...chosen(), name]);
  return html`<button class="chip" aria-pressed=${chosen().includes(name)}
    @click=${() => enqueueAction(toggle)}>${name}${isHeard ? "" : "*"}</button>`;
}

export function trial() {
  return html`<div class="row spread"><h2>Try other settings</h2>${keyHint("T")}</div>
    ${state.file.sliders.map(slider)}
    <div class="row spread">
      <span>Remove <small class="muted">* heard once saved</small></span>${takeBack("remove")}
    </div>
    <div class="row chips" role="group" aria-label="Remove">${state.file.stages.map(chip)}</div>`;
}
