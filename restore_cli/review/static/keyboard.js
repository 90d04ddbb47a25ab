// Runs the command for each key that is pressed.
import { COMMANDS, perform } from "./commands.js";

const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
// Keys that a focused control needs for itself, and that therefore run no command.
const OWN_KEYS = { button: ["Space"], select: ["Space", "←", "→", "Home"], input: ["←", "→", "Home"] };

function onKey(event) {
  const name = NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.type === "text") return ["Enter", "Esc"].includes(name) && event.target.blur();
  if (OWN_KEYS[event.target.localName]?.includes(name)) return;
  if (name === "Esc") document.activeElement.blur();
  const named = (key) => Object.values(COMMANDS).find((command) => command.keys.includes(key));
  const command = (event.shiftKey && named(`Shift ${name}`)) || named(name);
  if (!command) return;
  event.preventDefault();
  perform(command);
}

export function listenToKeys() {
  addEventListener("keydown", onKey);
  // After a click on a button, Space should still play, and not press it again.
  addEventListener("mousedown", (event) => {
    if (!event.target.closest("button")) return;
    event.preventDefault();
    document.activeElement.blur();
  });
}
