import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/routes.js";
import { chanceInFeed, grade } from "../lib/sureness.js";

const WEAKEST_MATCH = 2;

export function verdict(expectedFalse, explain, { bars, label } = grade(expectedFalse)) {
  const gauge = h(
    "span.gauge",
    { "aria-hidden": "true" },
    [1, 2, 3, 4].map((bar) => h(bar <= bars ? "i.on" : "i")),
  );
  return h(
    `.verdict.grade-${bars}`,
    null,
    h("strong", null, gauge, label),
    h("span.muted", null, explain(expectedFalse)),
  );
}

/** An alert is a match by its speaker's own tolerance, so it never gets the words for a near miss. */
export function alertVerdict(falseADay) {
  const weak = grade(falseADay).bars < WEAKEST_MATCH ? { bars: 1, label: "Weak match" } : undefined;
  return verdict(falseADay, chanceInFeed, weak);
}

export const suggestedChip = (name) =>
  h("a.chip", { href: link("speaker", name) }, icon("person"), name, h("span.muted", null, " (suggested)"));

export const speakerChip = (name) => h("a.chip.named", { href: link("speaker", name) }, icon("person"), name);
