import { fill, h } from "../lib/dom.js";
import { form } from "./controls.js";
import { notice } from "./states.js";

/**
 * A modal form. It stays open while `submit` throws, and gives its result, or nothing when cancelled.
 *
 * `submit` gets `confirm(warning, action)`, which stops it until the user has read the warning and pressed
 * again, and a `cancelled` signal. Only work that is `undoable` heeds that, and can be cancelled once begun.
 */
export function ask({ title, text, fields, action, danger = false, undoable = false, submit }) {
  const problem = h("div");
  const proceed = h(`button.button.${danger ? "destructive" : "primary"}`, null, action);
  const cancel = h(
    "button.button",
    { type: "button", autofocus: danger, onclick: () => dialog.close() },
    "Cancel",
  );
  const [closing, warned] = [new AbortController(), new Set()];
  let outcome = Promise.resolve();

  function confirm(warning, label) {
    if (!warning || warned.has(warning)) return;
    warned.add(warning);
    fill(proceed, label);
    throw new Error(warning);
  }

  function startOver() {
    warned.clear();
    fill(problem);
    fill(proceed, action);
  }

  async function attempt() {
    proceed.classList.add("busy");
    cancel.disabled = !undoable;
    fill(problem);
    try {
      const result = await submit({ confirm, cancelled: closing.signal });
      dialog.close();
      return result ?? true;
    } catch (error) {
      fill(problem, notice(error.message, "warning"));
    } finally {
      proceed.classList.remove("busy");
      cancel.disabled = false;
    }
  }

  function send() {
    if (!proceed.classList.contains("busy")) outcome = attempt();
  }

  const content = [
    h("h2", null, title),
    text && h("p.muted", null, text),
    fields,
    problem,
    h(".toolbar.end", null, cancel, proceed),
  ];
  const dialog = h(
    "dialog",
    {
      "aria-label": title,
      oninput: startOver,
      oncancel: (event) => cancel.disabled && event.preventDefault(),
    },
    form({ class: "stack" }, send, content),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      closing.abort();
      dialog.remove();
      resolve(outcome);
    };
  });
}

/** Runs `submit` at once if there is no warning, and else after the user has agreed. */
export const askIf = (warning, { submit, ...wording }) =>
  warning ? ask({ ...wording, text: warning, danger: true, submit }) : submit();

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
