// Sends files a few at a time and follows them until they are indexed, whichever page is shown.

import { api, ApiError, path, sleep, urlOf } from "./api.js";
import { session } from "./session.js";
import { status } from "./status.js";

const AT_ONCE = 3;
const TRIES = 3;
const CHECKED_AT_ONCE = 4;

/** An upload's state goes from waiting through sending and indexing to ready, or ends as refused. */
class Uploads extends EventTarget {
  all = [];
  #following = false;

  having(...states) {
    return this.all.filter(({ state }) => states.includes(state));
  }

  add(files, query) {
    for (const { file, name } of files)
      this.all.push({ file, name, query, state: "waiting", sent: 0, note: "" });
    this.#startMore();
  }

  cancel() {
    const unsent = new Set(this.having("waiting", "sending"));
    this.all = this.all.filter((upload) => !unsent.has(upload));
    for (const upload of unsent) {
      upload.state = "cancelled";
      upload.request?.abort();
    }
    this.#changed();
  }

  clear() {
    this.all = this.having("waiting", "sending", "indexing");
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  #startMore() {
    for (const upload of this.having("waiting").slice(0, AT_ONCE - this.having("sending").length)) {
      upload.state = "sending";
      this.#deliver(upload).then(() => this.#startMore());
    }
    this.#changed();
  }

  async #deliver(upload) {
    for (let faults = 0; upload.state === "sending";) {
      try {
        const recording = await this.#send(upload);
        Object.assign(upload, { id: recording.id, state: "indexing", note: "" });
        this.#follow();
      } catch (error) {
        if (upload.state === "cancelled") return;
        // Sending twice is safe: the same audio under the same name is one recording.
        const passing = error.status === 429 || ([0, 503].includes(error.status) && ++faults < TRIES);
        if (!passing) return void Object.assign(upload, { state: "refused", note: error.message });
        Object.assign(upload, { sent: 0, note: "The service is busy. Waiting to try again." });
        this.#changed();
        await sleep(error.retryAfter);
      }
    }
  }

  /** fetch cannot report an upload's progress. */
  #send(upload) {
    return new Promise((resolve, reject) => {
      const request = (upload.request = new XMLHttpRequest());
      request.open("POST", urlOf("recordings", { ...upload.query, name: upload.name }));
      for (const header of Object.entries(session.headers)) request.setRequestHeader(...header);
      request.upload.onprogress = ({ loaded, total }) => {
        Object.assign(upload, { sent: loaded / (total || 1), note: "" });
        this.#changed();
      };
      request.onloadend = () => {
        if (request.status === 202) resolve(JSON.parse(request.responseText));
        else
          reject(
            new ApiError(request.status, request.responseText, request.getResponseHeader("Retry-After")),
          );
      };
      request.send(upload.file);
    });
  }

  /** Recordings are indexed in order, so it is enough to ask after the oldest few. */
  async #follow() {
    if (this.#following) return;
    this.#following = true;
    status.refresh();
    while (this.having("indexing").length) {
      const oldest = this.having("indexing").slice(0, CHECKED_AT_ONCE);
      await Promise.all(oldest.map((upload) => this.#check(upload)));
      this.#changed();
      if (oldest.some(({ state }) => state === "indexing")) await sleep(1);
    }
    this.#following = false;
    status.refresh();
  }

  async #check(upload) {
    try {
      const recording = await api.get(path`recordings/${upload.id}`);
      if (recording.status === "ready")
        Object.assign(upload, { state: "ready", note: recording.notices.join(" ") });
      if (recording.status === "failed") Object.assign(upload, { state: "refused", note: recording.error });
    } catch (error) {
      if (error.status === 404)
        Object.assign(upload, { id: null, state: "refused", note: "It was erased meanwhile." });
    }
  }
}

export const uploads = new Uploads();

addEventListener("beforeunload", (event) => {
  if (uploads.having("waiting", "sending").length) event.preventDefault();
});
