// Sends files a few at a time and follows them until they are indexed, whichever page is shown.

import { api, ApiError, checkReadable, connection, path, sleep, urlOf } from "./api.js";
import { session } from "./session.js";
import { status } from "./status.js";
import { reworded } from "./wording.js";

const AT_ONCE = 3;
const TRIES = 5;
const OUTAGE_SECONDS = 2;
const LARGEST_GB = 8;
const CHECKED_AT_ONCE = 4;

/** An upload's state goes from waiting through sending and indexing to ready, or ends as refused or unsent. */
class Uploads extends EventTarget {
  all = [];
  #following = false;

  having(...states) {
    return this.all.filter(({ state }) => states.includes(state));
  }

  add(files, query) {
    for (const { file, name } of files) this.all.push({ file, name, query, state: "waiting", note: "" });
    this.#startMore();
  }

  get underWay() {
    return this.having("waiting", "sending");
  }

  stop() {
    for (const upload of this.underWay) {
      Object.assign(upload, { state: "unsent", note: "" });
      upload.attempt?.abort();
    }
    this.#changed();
  }

  resume() {
    for (const upload of this.having("unsent")) Object.assign(upload, { state: "waiting", note: "" });
    this.#startMore();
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
      Object.assign(upload, { state: "sending", sent: 0, attempt: new AbortController() });
      this.#deliver(upload, upload.attempt.signal).then(() => this.#startMore());
    }
    this.#changed();
  }

  /** Sending twice is safe: the same audio under the same name is one recording. */
  async #deliver(upload, stopped) {
    if (upload.file.size > LARGEST_GB * 2 ** 30)
      return void Object.assign(upload, { state: "refused", note: `It is larger than ${LARGEST_GB} GB.` });
    for (let faults = 0; !stopped.aborted;) {
      try {
        const recording = await this.#send(upload, stopped);
        Object.assign(upload, { id: recording.id, state: "indexing", note: "" });
        return void this.#follow();
      } catch (error) {
        const unreadable = await checkReadable(upload.file).catch((fault) => fault);
        if (error.unreachable && !stopped.aborted) await status.refresh();
        if (stopped.aborted) return;
        // Only a verdict on the file is a refusal. An outage is waited out, however long it takes.
        if (unreadable || [409, 413, 422].includes(error.status))
          return void Object.assign(upload, { state: "refused", note: (unreadable ?? error).message });
        if (error.status !== 429 && !connection.fault && ++faults === TRIES)
          return void Object.assign(upload, { state: "unsent", note: error.message });
        const cause = error.status === 429 ? "The service is busy." : error.message;
        Object.assign(upload, { sent: 0, note: `${cause} Waiting to try again.` });
        this.#changed();
        await sleep(error.unreachable ? OUTAGE_SECONDS : error.retryAfter);
      }
    }
  }

  /** fetch cannot report an upload's progress. */
  #send(upload, stopped) {
    return new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      stopped.onabort = () => request.abort();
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
      if (recording.status === "failed")
        Object.assign(upload, { state: "refused", note: reworded(recording.error) });
    } catch (error) {
      if (error.status === 404)
        Object.assign(upload, { id: null, state: "refused", note: "It was erased meanwhile." });
    }
  }
}

export const uploads = new Uploads();

addEventListener("beforeunload", (event) => {
  if (uploads.underWay.length) event.preventDefault();
});
session.addEventListener("refused", () => uploads.stop());
