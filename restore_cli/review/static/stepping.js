// Going from repair to repair, in the order that was chosen.
import { getJson } from "./server.js";
import { state, showMessage, update } from "./store.js";
import { reveal } from "./view.js";

export const ORDERS = ["size", "doubt", "time"];

const page = (place) => getJson("repairs", { order: state.order, channel: state.channel, ...place });
const rowOf = (repairs) => repairs.rows.find((row) => row.rank === repairs.rank);

/** `place` is `{ rank }`, or `{ near }` for the repair nearest to a frame. */
export async function chooseRepair(place) {
  const repairs = await page(place);
  const repair = rowOf(repairs);
  if (!repair) return showMessage("This file has no single repairs.");
  update({ repairs, repair, rank: repair.rank, cursor: repair.start, selection: null });
  reveal(repair);
}

export async function step(direction) {
  let rank = state.rank + direction;
  if (state.order === "time" && !state.repair) {
    const nearest = rowOf(await page({ near: state.cursor }));
    const isAhead = nearest?.start >= state.cursor;
    rank = (nearest?.rank ?? 0) + (isAhead === direction > 0 ? 0 : direction);
  }
  if (state.repair && !(0 <= rank && rank < state.repairs.count)) {
    return showMessage(`That was the ${direction > 0 ? "last" : "first"} repair by ${state.order}.`);
  }
  await chooseRepair({ rank: Math.max(rank, 0) });
}

export async function changeOrder(order) {
  update({ order, rank: -1, repair: null });
  await refreshRepairs();
}

/** After a save the undone repairs are gone, and stepping goes on with the one that was to come next. */
export async function refreshRepairs() {
  const chosen = state.repair;
  let repairs = await page(chosen ? { near: chosen.start } : { rank: Math.max(state.rank, 0) });
  const repair = rowOf(repairs);
  if (chosen && repair?.start < chosen.stop && chosen.start < repair.stop) {
    return update({ repairs, rank: repair.rank, repair: state.repair && repair });
  }
  const gone = Math.max(0, (state.repairs ?? repairs).count - repairs.count);
  const rank = Math.max(state.rank - gone, -1);
  if (chosen || gone) repairs = await page({ rank: rank + 1 });
  update({ repairs, rank, repair: null });
}
