// The archive's counts, kept fresh: often while it works or is out of reach, seldom otherwise.

import { api, connection } from "./api.js";
import { session } from "./session.js";

const BUSY_SECONDS = 1.5;
const IDLE_SECONDS = 10;
const PATIENCE_SECONDS = 30;

/** It sends "poll" after each answer, and "change" when the counts of recordings differ. */
class Status extends EventTarget {
  latest = null;
  #timer;

  get pending() {
    return this.count("queued") + this.count("indexing");
  }

  /** Recordings that can be searched, and still wait for the networks. */
  get refining() {
    return this.latest?.queue.neural ?? 0;
  }

  count(state) {
    return this.latest?.recordings[state] ?? 0;
  }

  async refresh() {
    const counts = () => JSON.stringify([this.latest?.recordings, this.latest?.refusals, this.refining]);
    const before = counts();
    try {
      if (session.caller) {
        this.latest = await api.get("status", { signal: AbortSignal.timeout(1000 * PATIENCE_SECONDS) });
        this.dispatchEvent(new Event("poll"));
      }
    } catch {
      // The old counts stand until the next try, and `connection` tells of the fault.
    }
    if (counts() !== before) this.dispatchEvent(new Event("change"));
    const busy = connection.fault || this.pending || this.refining || this.latest?.queue.watch;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refresh(), 1000 * (busy ? BUSY_SECONDS : IDLE_SECONDS));
  }
}

export const status = new Status();

connection.addEventListener("lost", () => status.refresh());
