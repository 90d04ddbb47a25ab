// What the saved run made of each kind of damage: how sure it was, and what it left alone and why.
import { enqueueAction } from "../commands.js";
import { switchKind } from "../deciding.js";
import { state } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { capitalised } from "./controls.js";

function item(kind) {
  const remedy = html`<button class="plain" aria-label="Try anyway: ${kind.name}"
    title="A kind that you ask for needs less evidence"
    @click=${() => enqueueAction(() => switchKind(kind, "named"))}>Try anyway</button>`;
  return html`<li class=${kind.outcome} title="Whether the file has this damage at all. Each repair has its own figure.">
    <strong>${capitalised(kind.name)}</strong> ${kind.words}
    ${kind.outcome === "left" && !kind.is_named ? remedy : nothing}
  </li>`;
}

export function findings() {
  const having = (outcome) => state.file.kinds.filter((kind) => kind.outcome === outcome);
  const rest = having("none").map(({ name }) => name);
  return html`${having("repaired").map(item)} ${having("left").map(item)}
    ${rest.length ? html`<li class="muted">Nothing to repair: ${rest.join(", ")}</li>` : nothing}`;
}
