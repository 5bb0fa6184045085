// What stands in for content that is absent, late or broken, and the pieces that frame every page.

import { connection } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/routes.js";
import { button, linkButton } from "./controls.js";

export const loading = (text) => h(".loading", { role: "status" }, h(".spinner"), text);

export function empty(name, title, text, ...actions) {
  return h(
    ".empty",
    null,
    icon(name),
    h("h2", null, title),
    text && h("p", null, text),
    h(".toolbar", null, actions),
  );
}

/** It offers a way on, and tries again by itself when the service comes back. */
export function failure(error, retry) {
  const mayPass = !(error.status >= 400 && error.status < 429);
  const title = error.status === 404 ? "It is not in the archive" : "That did not work";
  const ways = mayPass
    ? button("Try again", retry, { icon: "retry" })
    : [
        linkButton("Start a search", link("search")),
        error.status === 404 && [
          linkButton("Recordings", link("recordings")),
          linkButton("Speakers", link("speakers")),
        ],
      ];
  const box = empty("warning", title, error.message, ways);
  box.setAttribute("role", "alert");
  if (error.unreachable)
    connection.addEventListener("back", () => box.isConnected && retry(), { once: true });
  return box;
}

export function notice(content, kind = "info") {
  return h(
    `.notice.${kind}`,
    { role: kind === "info" ? null : "alert" },
    icon(kind === "info" ? "info" : "warning"),
    h("div", null, content),
  );
}

/** A box that waits for `load()`, and offers to try again if that fails. */
export function later(text, load) {
  const box = h(".stack");
  async function attempt() {
    fill(box, loading(text));
    try {
      fill(box, await load());
    } catch (error) {
      fill(box, failure(error, attempt));
    }
  }
  attempt();
  return box;
}

export function heading(title, about, ...actions) {
  return h(
    "header.heading",
    null,
    h("div", null, h("h1", null, title), about && h("div.muted", null, about)),
    h(".toolbar", null, actions),
  );
}

export const backLink = (label, href) => h("a.back", { href }, icon("back"), label);

/** Short facts on one line, with dots between them. */
export const facts = (...items) =>
  h(
    ".facts",
    null,
    items
      .flat()
      .filter(Boolean)
      .map((item) => h("span", null, item)),
  );
