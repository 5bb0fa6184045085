import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/routes.js";
import { grade } from "../lib/sureness.js";

export function verdict(expectedFalse, explain) {
  const { bars, label } = grade(expectedFalse);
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

export const speakerChip = (name) => h("a.chip.named", { href: link("speaker", name) }, icon("person"), name);
