// Controls that the panels share.
import { COMMANDS, isPossible, perform } from "../commands.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";

const SHORT_NAMES = { Backspace: "⌫", "-": "−" };

export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
export const keyHint = (name) => html`<kbd aria-hidden="true">${SHORT_NAMES[name] ?? name}</kbd>`;

/** A command's button, with its key. `pressed` makes it a switch. */
export function button(name, { label = COMMANDS[name].label, pressed = nothing, className = "" } = {}) {
  const command = COMMANDS[name];
  return html`<button name=${name} class=${className} aria-pressed=${pressed}
    title="${command.label} (${command.keys[0]})" ?disabled=${!isPossible(command)}
    @click=${() => perform(command)}>${label}${keyHint(command.keys[0])}</button>`;
}

/** A repair or a decision in a list. */
export function entry(row, onChoose, note) {
  return html`<button class="entry" @click=${onChoose}>
    <span>${row.time && html`<time>${row.time}</time>`} <strong>${row.title}</strong> ${note ? html`<em>${note}</em>` : nothing}</span>
    <small>${row.facts.join(" · ")}</small>
  </button>`;
}
