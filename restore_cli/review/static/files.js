// The list of files: its keys, and keeping it current.
import { followSaves } from "./saves.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1 };

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input")) {
    document.querySelector("#filter").focus();
  } else if (event.key in STEPS && !event.target.matches("select")) {
    const links = [...document.querySelectorAll("td a")];
    links[links.indexOf(document.activeElement) + STEPS[event.key]]?.focus();
  } else {
    return;
  }
  event.preventDefault();
});

followSaves().then((hasWaited) => hasWaited && location.reload(), console.warn);

// A page restored from the back-forward cache would not show which files have been reviewed since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
