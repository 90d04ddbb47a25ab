// Saves go on after their page is left, so every page shows those of other files that are running or have failed.
import { html, render } from "./vendor/lit-html/lit-html.js";

const POLL_MS = 500;
const pageOf = (key) => new URL(`../files/${key}/`, import.meta.url);

function notice({ key, name, failure }) {
  const link = html`<a href=${pageOf(key)}>${name}</a>`;
  if (!failure) return html`<p class="notice"><progress aria-label="Saving"></progress><span>Saving ${link}</span></p>`;
  return html`<p class="notice fault" role="alert"><span>${link} was not saved: ${failure}</span></p>`;
}

/** Returns when none is running any more, with true if it had to wait for that. */
export async function followSaves() {
  const saves = await (await fetch(new URL("../saves", import.meta.url))).json();
  const others = saves.filter(({ key }) => pageOf(key).pathname !== location.pathname);
  render(others.map(notice), document.querySelector("#saves"));
  if (others.every(({ failure }) => failure)) return false;
  await new Promise((done) => setTimeout(done, POLL_MS));
  await followSaves();
  return true;
}
