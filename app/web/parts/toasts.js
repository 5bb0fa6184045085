// Short messages above the player.

import { connection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

const SECONDS = 8;
const MOST = 3;

const list = document.querySelector("#toasts");
const shownAt = new WeakMap();

/** A warning stays until it is dismissed or the user moves on. `extra` is a link or button. */
export function toast(text, { warning = false, extra } = {}) {
  const close = h("button.button.quiet.square", { type: "button", "aria-label": "Dismiss" }, icon("close"));
  const note = h(
    warning ? ".toast.warning" : ".toast",
    null,
    icon(warning ? "warning" : "check"),
    h("span", null, text),
    extra,
    close,
  );
  for (const control of [close, extra]) control?.addEventListener("click", () => note.remove());
  if (list.children.length >= MOST) (list.querySelector(".toast:not(.warning)") ?? list.firstChild).remove();
  shownAt.set(note, performance.now());
  list.append(note);
  if (!warning) setTimeout(() => note.remove(), 1000 * SECONDS);
  return note;
}

/** What was said of earlier actions may no longer hold. */
export function clearToasts({ olderThanMs = 0 } = {}) {
  for (const note of [...list.children])
    if (performance.now() - shownAt.get(note) >= olderThanMs) note.remove();
}

export function report(error) {
  if (error.name === "AbortError" || error.status === 401) return;
  const note = toast(error.message, { warning: true });
  if (error.unreachable) connection.addEventListener("back", () => note.remove(), { once: true });
}
