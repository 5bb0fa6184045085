// Calls the public HTTP API, and waits when it is asked to.

import { queryString } from "./routes.js";
import { session } from "./session.js";

const BUSY_TRIES = 5;

export class ApiError extends Error {
  constructor(status, text, retryAfter) {
    super(status ? detailOf(status, text) : "Voxseek cannot be reached. Check that it is running.");
    this.status = status;
    this.retryAfter = Number(retryAfter) || 1;
    if (status === 401) session.refuse();
  }
}

function detailOf(status, text) {
  try {
    return JSON.parse(text).detail.toString();
  } catch {
    return `The server answered with error ${status}.`; // A proxy's page, not a problem document.
  }
}

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** A template tag that escapes the names and ids in a path. */
export const path = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

export const urlOf = (route, query) => `v1/${route}${queryString(query)}`;

async function request(method, route, { query, body, json, signal, headers = session.headers, as } = {}) {
  if (json) [body, headers] = [JSON.stringify(json), { ...headers, "Content-Type": "application/json" }];
  for (let tries = 1; ; tries++) {
    const response = await fetch(urlOf(route, query), { method, body, headers, signal }).catch((error) => {
      throw signal?.aborted ? error : new ApiError(0);
    });
    if (response.ok) return response.status === 204 ? null : response[as ?? "json"]();
    const error = new ApiError(response.status, await response.text(), response.headers.get("Retry-After"));
    if (error.status !== 429 || tries === BUSY_TRIES) throw error;
    await sleep(error.retryAfter);
  }
}

export const api = {
  get: (route, options) => request("GET", route, options),
  blob: (route, options) => request("GET", route, { ...options, as: "blob" }),
  post: (route, options) => request("POST", route, options),
  patch: (route, json) => request("PATCH", route, { json }),
  delete: (route) => request("DELETE", route),
};
