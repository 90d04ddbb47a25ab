// The decisions, saved or not, each with the way to take it back.
import { enqueueAction } from "../commands.js";
import { reinstate, trySetting, withdraw } from "../deciding.js";
import { state } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { reveal, select } from "../view.js";
import { button, entry } from "./controls.js";

const NOTES = { added: "unsaved", withdrawn: "taken back, unsaved", saved: "saved", elsewhere: "in another list" };

function show(row) {
  if (row.name) return document.querySelector("#trial").scrollIntoView({ block: "nearest" });
  select(row.start, row.stop);
  reveal(row);
}

/** A row is about a place or, if it has a `name`, about a setting. */
function item(row) {
  const [label, act] = row.status === "withdrawn" ? ["Put back", reinstate] : ["Take back", withdraw];
  const reverse = () => (row.name ? trySetting(row.name, null) : act(row.decision));
  const remedy = html`<button class="plain" aria-label="${label}: ${row.title}${row.name ? "" : ` at ${row.time}`}"
    @click=${() => enqueueAction(reverse)}>${label}</button>`;
  return html`<li class=${row.status}>
    ${entry({ ...row, facts: [NOTES[row.status], ...row.facts] }, () => show(row))}
    ${row.status === "elsewhere" ? nothing : remedy}
  </li>`;
}

export function decisions() {
  const { count, rows } = state.decisions?.answer ?? { count: 0, rows: [] };
  const isUnsaved = ({ status }) => ["added", "withdrawn"].includes(status);
  const all = [...state.file.settings, ...rows].toSorted((a, b) => isUnsaved(b) - isUnsaved(a));
  const none = html`<p class="muted">None yet. They are saved in ${state.file.list.name}.</p>`;
  const rest = html`<p class="muted">These are the nearest of ${count.toLocaleString("en")}.</p>`;
  return html`<div class="row spread"><h2>Decisions</h2>${button("back", { className: "plain" })}</div>
    ${all.length ? html`<ol>${all.map(item)}</ol>` : none}
    ${count > rows.length ? rest : nothing}`;
}
