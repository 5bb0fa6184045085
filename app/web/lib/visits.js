// What the page remembers of each entry in the history, so that Back returns to the same place.

const memories = new Map();
let memory = {};

history.scrollRestoration = "manual";

export const visitMemory = () => memory;

/** Notes where the entry that is left was scrolled to, and gives the same of the current one, if known. */
export function enterVisit() {
  memory.scroll = scrollY;
  if (!history.state) history.replaceState(Math.random(), "");
  if (!memories.has(history.state)) memories.set(history.state, {});
  memory = memories.get(history.state);
  return memory.scroll;
}

/** Lists load late, so this follows the page as it grows, until it gets there or the user takes over. */
export function scrollBack(top, signal) {
  const done = new AbortController();
  const growth = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY >= top - 1) done.abort();
  });
  growth.observe(document.body);
  const until = AbortSignal.any([signal, done.signal]);
  until.onabort = () => growth.disconnect();
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, () => done.abort(), { signal: until });
}
