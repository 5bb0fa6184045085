import { h } from "../lib/dom.js";
import { visitMemory } from "../lib/visits.js";
import { button } from "./controls.js";
import { report } from "./toasts.js";

/** A list that grows, and after Back grows as far again. A page is {rows, more}; `loadNext()` gives the next. */
export function growingList(selector, first, loadNext, name = selector) {
  const [list, memory] = [h(selector, null, first.rows), visitMemory()];
  let grown = 0;
  async function grow() {
    const { rows, more } = await loadNext();
    list.append(...rows);
    next.hidden = !more;
    grown++;
    return rows;
  }
  async function showMore() {
    (await grow())[0]?.querySelector("a, button")?.focus({ preventScroll: true });
    memory[name] = grown;
  }
  async function regrow() {
    next.classList.add("busy");
    while (!next.hidden && grown < memory[name]) await grow();
  }
  const next = button("Show more", showMore, { kind: "more", hidden: !first.more });
  regrow()
    .catch(report)
    .finally(() => next.classList.remove("busy"));
  return [list, next];
}

/** The same, for items that are all at hand. */
export function unfoldingList(selector, items, row, size = 50) {
  let shown = 0;
  const nextPage = () => ({ rows: items.slice(shown, (shown += size)).map(row), more: shown < items.length });
  return growingList(selector, nextPage(), nextPage);
}
