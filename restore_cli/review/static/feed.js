// Fetches the next few seconds of audio for the mixer, and drops the chunks that it no longer needs.
import { getBytes } from "./server.js";
import { state, update } from "./store.js";

export class Feed {
  #held = new Set();
  #wanted = [];
  #generation = 0;
  #isFetching = false;

  constructor(send, onFault) {
    this.send = send;
    this.onFault = onFault;
  }

  /** Discards every chunk, including those still being fetched, because the audio has changed. */
  forget() {
    this.#generation++;
    this.#held.clear();
    this.send("dropAll");
  }

  /** `wanted` lists the numbers of the chunks to hold, the most urgent first. */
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
      const generation = this.#generation;
      const bytes = await getBytes("sound", { number, channel: state.channel });
      if (generation !== this.#generation) continue;
      this.#held.add(number);
      this.send("hold", number, new Float32Array(bytes));
      this.#report();
    }
  }
}
