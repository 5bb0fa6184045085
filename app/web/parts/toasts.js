// Short messages above the player.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

const SECONDS = 8;
const MOST = 3;

/** A warning stays until it is dismissed. `extra` is a link or button. */
export function toast(text, { warning = false, extra } = {}) {
  const shelf = document.querySelector("#toasts");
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
  if (shelf.children.length >= MOST)
    (shelf.querySelector(".toast:not(.warning)") ?? shelf.firstChild).remove();
  shelf.append(note);
  if (!warning) setTimeout(() => note.remove(), 1000 * SECONDS);
}

export function report(error) {
  if (error.name !== "AbortError" && error.status !== 401) toast(error.message, { warning: true });
}
