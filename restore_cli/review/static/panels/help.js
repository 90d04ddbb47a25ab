// The help dialog, which lists every key.
import { GROUPS } from "../commands.js";
import { html } from "../vendor/lit-html/lit-html.js";

const line = ({ keys, label }) => html`<dt><kbd>${keys[0]}</kbd></dt><dd>${label}</dd>`;
const group = ([title, commands]) =>
  html`<section><h2>${title}</h2><dl>${Object.values(commands).map(line)}</dl></section>`;

export const help = () =>
  html`<div class="groups">${Object.entries(GROUPS).map(group)}</div>
    <p class="muted">
      A click on the charts places the cursor, and one among the stems chooses a repair. A drag selects.
      The wheel zooms, and scrolls with Shift.
    </p>
    <button @click=${({ target }) => target.closest("dialog").close()}>Close<kbd>Esc</kbd></button>`;
