// Runs the command for each key that is pressed.
import { COMMANDS, GROUPS, perform } from "./commands.js";

const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
// Keys that a focused control needs for itself, and that therefore run no command.
const OWN_KEYS = { button: ["Space"], select: ["Space", "←", "→", "Home"], input: ["←", "→", "Home"] };
// These change the review, and then often lie over another decision. So a double click or a held key counts once.
const ONCE_ONLY = "button:is(.plain, .chip, [name=undo], [name=click], [name=reviewed]), #decisions button";
const REPEATING = [GROUPS.Look, GROUPS.Choose].flatMap(Object.values);

function onKey(event) {
  const name = NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.type === "text") return ["Enter", "Esc"].includes(name) && event.target.blur();
  if (event.repeat && name === "Enter" && event.target.matches(ONCE_ONLY)) return event.preventDefault();
  if (OWN_KEYS[event.target.localName]?.includes(name)) return;
  if (name === "Esc") document.activeElement.blur();
  const named = (key) => Object.values(COMMANDS).find((command) => command.keys.includes(key));
  const command = (event.shiftKey && named(`Shift ${name}`)) || named(name);
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.includes(command)) perform(command);
}

export function listenToKeys() {
  addEventListener("keydown", onKey);
  const dropRepeat = (event) => event.detail > 1 && event.target.closest(ONCE_ONLY) && event.stopPropagation();
  addEventListener("click", dropRepeat, { capture: true });
  // After a click on a button, Space should still play, and not press it again.
  addEventListener("mousedown", (event) => {
    if (!event.target.closest("button")) return;
    event.preventDefault();
    document.activeElement.blur();
  });
}
