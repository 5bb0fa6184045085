// Calls the public HTTP API, and waits when it is asked to.

import { queryString } from "./routes.js";
import { session } from "./session.js";
import { reworded } from "./wording.js";

const BUSY_TRIES = 5;
const UNREACHABLE = [0, 502, 504]; // The last two come from a proxy.

/** Whether the service answers. It sends "lost" and "back". */
class Connection extends EventTarget {
  fault = null;

  note(fault) {
    const changed = Boolean(fault) !== Boolean(this.fault);
    this.fault = fault;
    if (changed) this.dispatchEvent(new Event(fault ? "lost" : "back"));
  }
}

export const connection = new Connection();

export class ApiError extends Error {
  constructor(status, text, retryAfter) {
    const unreachable = UNREACHABLE.includes(status);
    super(unreachable ? "Voxseek cannot be reached." : detailOf(status, text));
    Object.assign(this, { status, unreachable, retryAfter: Number(retryAfter) || 1 });
    if (status === 401) session.refuse();
  }
}

function detailOf(status, text) {
  try {
    return reworded(JSON.parse(text).detail);
  } catch {
    return `The server answered with error ${status}.`; // A proxy's page, not a problem document.
  }
}

/** A browser reports a file that has gone from the disk as it does a network that is down. */
export async function checkReadable(file) {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`“${file.name}” was moved, renamed or changed on disk. Choose it again.`);
    });
}

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** A template tag that escapes the names and ids in a path. */
export const path = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

export const urlOf = (route, query) => `v1/${route}${queryString(query)}`;

async function exchange(url, { as = "json", ...init }) {
  try {
    const response = await fetch(url, init);
    if (response.ok) return { result: response.status === 204 ? null : await response[as]() };
    return {
      error: new ApiError(response.status, await response.text(), response.headers.get("Retry-After")),
    };
  } catch (error) {
    if (init.signal?.aborted && init.signal.reason.name === "AbortError") throw error;
    if (init.body instanceof File) await checkReadable(init.body);
    return { error: new ApiError(0) };
  }
}

async function request(method, route, { query, json, ...init } = {}) {
  const headers = { ...session.headers, ...init.headers };
  if (json) [init.body, headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  for (let tries = 1; ; tries++) {
    const { result, error } = await exchange(urlOf(route, query), { ...init, method, headers });
    if (!error || error.unreachable || (error.status === 503 && route === "status")) connection.note(error);
    if (!error) return result;
    if (error.status !== 429 || tries === BUSY_TRIES) throw error;
    await sleep(error.retryAfter);
  }
}

export const api = {
  get: (route, options) => request("GET", route, options),
  blob: (route, options) => request("GET", route, { ...options, as: "blob" }),
  post: (route, options) => request("POST", route, options),
  put: (route, options) => request("PUT", route, options),
  patch: (route, options) => request("PATCH", route, options),
  delete: (route, options) => request("DELETE", route, options),
};
