import { fill, h } from "../lib/dom.js";
import { form } from "./controls.js";
import { notice } from "./states.js";

/** A modal form. It stays open while `submit` throws, and gives its result, or nothing when cancelled. */
export function ask({ title, text, fields, action, danger = false, submit }) {
  const problem = h("div");
  const confirm = h(`button.button.${danger ? "destructive" : "primary"}`, null, action);
  const cancel = h(
    "button.button",
    { type: "button", autofocus: danger, onclick: () => dialog.close() },
    "Cancel",
  );
  let outcome = Promise.resolve();

  async function attempt() {
    confirm.classList.add("busy");
    fill(problem);
    try {
      const result = await submit();
      dialog.close();
      return result ?? true;
    } catch (error) {
      fill(problem, notice(error.message, "warning"));
    } finally {
      confirm.classList.remove("busy");
    }
  }

  function send() {
    if (!confirm.classList.contains("busy")) outcome = attempt();
  }

  const content = [
    h("h2", null, title),
    text && h("p.muted", null, text),
    fields,
    problem,
    h(".toolbar.end", null, cancel, confirm),
  ];
  const dialog = h("dialog", { "aria-label": title }, form({ class: "stack" }, send, content));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(outcome); // Work that was under way when it closed still counts.
    };
  });
}
