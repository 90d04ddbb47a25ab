// Keeping the mixer supplied with the next few seconds, and with nothing else.
import { askForBytes } from "./server.js";
import { state, update } from "./store.js";

export class Feed {
  #held = new Set();
  #wanted = [];
  #edition = 0;
  #isFetching = false;

  constructor(send, onFault) {
    this.send = send;
    this.onFault = onFault;
  }

  /** The audio has changed. */
  forget() {
    this.#edition++;
    this.#held.clear();
    this.send("dropAll");
  }

  /** The chunks' numbers, the most urgent first. */
  async supply(wanted) {
    const playing = this.#wanted[0]; // the mixer may still be fading out of it
    this.#wanted = wanted;
    this.#report();
    if (this.#isFetching || this.#missing() === undefined) return;
    for (const number of this.#held) {
      if (number === playing || wanted.includes(number)) continue;
      this.#held.delete(number);
      this.send("drop", number);
    }
    this.#isFetching = true;
    await this.#fetchMissing().catch(this.onFault);
    this.#isFetching = false;
  }

  #missing() {
    return this.#wanted.find((number) => !this.#held.has(number));
  }

  #report() {
    const isWaitingForSound = !this.#held.has(this.#wanted[0]);
    if (isWaitingForSound !== state.isWaitingForSound) update({ isWaitingForSound });
  }

  async #fetchMissing() {
    for (let number = this.#missing(); number !== undefined; number = this.#missing()) {
      const edition = this.#edition;
      const bytes = await askForBytes("sound", { number, channel: state.channel });
      if (edition !== this.#edition) continue;
      this.#held.add(number);
      this.send("hold", number, new Float32Array(bytes));
      this.#report();
    }
  }
}
