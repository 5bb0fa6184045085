// Searching for what a person says, and showing it in a hit.

import { player } from "../audio/player.js";
import { h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { button, form } from "../parts/controls.js";

const QUOTES_SHOWN = 3;

/** `apply` gets the new query. */
export function wordsField(query, apply) {
  const label = "Says these words";
  const submit = () => apply({ ...query, text: input.value.trim() || null });
  const input = h("input", {
    type: "search",
    id: "says",
    value: query.text,
    placeholder: label,
    "aria-label": label,
    maxlength: 1024,
    oninput: () => query.text && !input.value && submit(),
  });
  return form({ class: "toolbar says" }, submit, input, button("Find", submit));
}

export function quotes(hit, track) {
  const quote = ({ start, text }) =>
    h(
      "li",
      null,
      h(
        "button.turn",
        {
          type: "button",
          "aria-label": `Play the words at ${clock(start)}`,
          onclick: () => player.play(track, start),
        },
        clock(start),
      ),
      h("span.words", { dir: "auto" }, text),
    );
  const worded = hit.segments.filter(({ text }) => text);
  const rest = worded.slice(QUOTES_SHOWN);
  // The rest is built when it is opened, as a host may have thousands of turns.
  const unfold = ({ target }) =>
    target.children.length > 1 || target.append(h("ol.quotes", null, rest.map(quote)));
  return [
    worded.length > 0 && h("ol.quotes", null, worded.slice(0, QUOTES_SHOWN).map(quote)),
    rest.length > 0 && h("details", { ontoggle: unfold }, h("summary", null, "More of their words")),
  ];
}
