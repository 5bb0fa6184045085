import { h } from "../lib/dom.js";
import { button } from "./controls.js";

/** A list that grows. A page is {rows, more}; `loadNext()` gives the one after the last. */
export function growingList(selector, first, loadNext) {
  const list = h(selector, null, first.rows);
  async function grow() {
    const { rows, more } = await loadNext();
    list.append(...rows);
    next.hidden = !more;
    rows[0]?.querySelector("a, button")?.focus({ preventScroll: true });
  }
  const next = button("Show more", grow, { kind: "more", hidden: !first.more });
  return [list, next];
}

/** The same, for items that are all at hand. */
export function unfoldingList(selector, items, row, size = 50) {
  let shown = 0;
  const nextPage = () => ({ rows: items.slice(shown, (shown += size)).map(row), more: shown < items.length });
  return growingList(selector, nextPage(), nextPage);
}
