// Going from repair to repair, in the order that was chosen.
import { getJson } from "./server.js";
import { state, showMessage, update } from "./store.js";
import { reveal } from "./view.js";

export const ORDERS = ["size", "doubt", "time"];

const page = (place) => getJson("repairs", { order: state.order, channel: state.channel, ...place });
const rowOf = (repairs) => repairs.rows.find((row) => row.rank === repairs.rank);

function choose(repairs) {
  const repair = rowOf(repairs);
  if (!repair) return showMessage("This file has no single repairs.");
  update({ repairs, repair, visited: repair.place, cursor: repair.start, selection: null });
  reveal(repair);
}

/** `place` is `{ rank }`, or `{ near }` for the repair nearest to a frame. */
export const chooseRepair = async (place) => choose(await page(place));

export async function step(direction) {
  if (state.order === "time" && !state.repair) {
    const nearest = rowOf(await page({ near: state.cursor }));
    const isAhead = nearest?.start >= state.cursor;
    return chooseRepair({ rank: Math.max((nearest?.rank ?? 0) + (isAhead === direction > 0 ? 0 : direction), 0) });
  }
  const repairs = await page({ beside: state.visited, direction });
  if (!repairs.is_beyond || !repairs.count) return choose(repairs);
  showMessage(`That was the ${direction > 0 ? "last" : "first"} repair by ${state.order}.`);
}

export async function changeOrder(order) {
  update({ order, visited: null, repair: null });
  await refreshRepairs();
}

/** A save adds and drops repairs. The place in the order stays, so stepping goes on with the one that was next. */
export async function refreshRepairs() {
  const chosen = state.repair;
  if (chosen) {
    const repairs = await page({ near: chosen.start });
    const repair = rowOf(repairs);
    if (repair?.start < chosen.stop && chosen.start < repair.stop) {
      return update({ repairs, repair: state.repair && repair });
    }
  }
  update({ repairs: await page({ beside: state.visited }), repair: null });
}
