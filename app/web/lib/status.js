// The archive's counts, kept fresh: often while it indexes, seldom otherwise.

import { api } from "./api.js";
import { session } from "./session.js";

const BUSY_SECONDS = 1.5;
const IDLE_SECONDS = 20;

class Status extends EventTarget {
  latest = null;
  #timer;

  get pending() {
    return this.count("queued") + this.count("indexing");
  }

  count(state) {
    return this.latest?.recordings[state] ?? 0;
  }

  async refresh() {
    const before = JSON.stringify(this.latest?.recordings);
    try {
      if (session.caller) this.latest = await api.get("status");
    } catch {
      // The old counts stand until the next try. Whatever the user does meanwhile reports the fault.
    }
    if (JSON.stringify(this.latest?.recordings) !== before) this.dispatchEvent(new Event("change"));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refresh(), 1000 * (this.pending ? BUSY_SECONDS : IDLE_SECONDS));
  }
}

export const status = new Status();
