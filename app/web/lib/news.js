// The alerts that nobody has answered, and that this browser has not shown yet.

import { api } from "./api.js";
import { status } from "./status.js";

const STORED = "voxseek.alerts-seen-until";
const MOST = 99;

class News extends EventTarget {
  unseen = [];
  #latest = null;

  /** `alerts` are the latest, newest first. */
  markSeen(alerts) {
    if (alerts.length) localStorage.setItem(STORED, Date.parse(alerts[0].at));
    this.#update(alerts);
  }

  async refresh() {
    const wanted = { query: { newest_first: true, limit: MOST } };
    this.#update(status.latest.speakers ? (await api.get("feed", wanted)).alerts : []);
  }

  #update(alerts) {
    const seenUntil = Number(localStorage.getItem(STORED));
    this.unseen = alerts.filter(({ at, answer }) => !answer && Date.parse(at) > seenUntil);
    const arrived = this.unseen.filter(({ at }) => Date.parse(at) > (this.#latest ?? Infinity));
    this.#latest = Math.max(this.#latest, ...alerts.map(({ at }) => Date.parse(at)));
    this.dispatchEvent(new CustomEvent("change", { detail: arrived }));
  }
}

export const news = new News();

status.addEventListener("poll", () => news.refresh().catch(() => null)); // The next poll tries again.
