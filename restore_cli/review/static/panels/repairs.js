// The repairs, a page at a time.
import { enqueueAction } from "../commands.js";
import { changeOrder, chooseRepair, ORDERS } from "../stepping.js";
import { state } from "../store.js";
import { html, nothing } from "../vendor/lit-html/lit-html.js";
import { button, capitalised, entry, keyHint } from "./controls.js";

const orderButton = (order) =>
  html`<button aria-pressed=${state.order === order}
    @click=${() => enqueueAction(() => changeOrder(order))}>${capitalised(order)}</button>`;

const item = (row) =>
  html`<li aria-current=${row.rank === state.repair?.rank}>
    ${entry(row, () => enqueueAction(() => chooseRepair({ rank: row.rank })), row.is_undone && "undone")}
  </li>`;

export function repairs() {
  if (!state.repairs) return nothing;
  const { count, rows } = state.repairs;
  if (!count) return html`<h2>Repairs</h2><p class="muted">There are no single repairs to step through.</p>`;
  const total = count.toLocaleString("en");
  const places = `${total} place${count > 1 ? "s" : ""}`;
  const place = state.repair ? `${(state.repair.rank + 1).toLocaleString("en")} of ${total}` : places;
  return html`<div class="row spread">
      <h2>Repairs</h2>
      <div class="row">
        <div class="segments" role="group" aria-label="Order">${ORDERS.map(orderButton)}</div>${keyHint("O")}
      </div>
    </div>
    <ol>${rows.map(item)}</ol>
    <div class="row spread">
      ${button("previous", { label: "Previous" })}
      <span class="muted" role="status">${place}</span>
      ${button("next", { label: "Next" })}
    </div>`;
}
