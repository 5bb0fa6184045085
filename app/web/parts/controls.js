import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { clearToasts, report } from "./toasts.js";

/** A click handler that shows its button as busy, ignores clicks meanwhile, and reports a failure. */
function working(action) {
  return async ({ currentTarget: control }) => {
    if (control.classList.contains("busy")) return;
    control.classList.add("busy");
    clearToasts();
    try {
      await action();
    } catch (error) {
      report(error);
    } finally {
      control.classList.remove("busy");
    }
  };
}

export function button(label, action, { icon: name, kind = "", ...attributes } = {}) {
  return h(
    `button.button.${kind}`,
    { type: "button", onclick: working(action), ...attributes },
    name && icon(name),
    label,
  );
}

export function iconButton(name, label, action) {
  return button("", action, { icon: name, kind: "quiet.square", "aria-label": label, title: label });
}

export function linkButton(label, href, { icon: name, kind = "" } = {}) {
  return h(`a.button.${kind}`, { href }, name && icon(name), label);
}

export const field = (label, control) => h("label.field", null, h("span", null, label), control);

const YEARS = [1800, 2999];
const MONTHS = "january february march april may june july august september october november december";

/** Text, since a browser's date picker cannot take a year alone. */
export const dateInput = (value) => h("input", { value, placeholder: "1990, 1990-05 or 1990-05-31" });

function monthNumber(name) {
  return MONTHS.split(" ").findIndex((month) => month.startsWith(name.toLowerCase())) + 1;
}

/** The day, month or year that was typed, in ISO form. */
export function checkedDate({ value }) {
  const typed = value.trim();
  if (!typed) return "";
  const iso = typed
    .replace(/^([a-z]{3,})\.? +(\d{4})$/i, (_, month, year) => `${year}-${monthNumber(month)}`)
    .replace(/^(\d\d?)[/.](\d{4})$/, "$2-$1")
    .replace(/-(\d)\b/g, "-0$1");
  if (!/^\d{4}(-\d\d){0,2}$/.test(iso) || !new Date(iso).toJSON()?.startsWith(iso))
    throw new Error(`“${typed}” is not a date like 1990-05-31, 1990-05 or 1990.`);
  const year = iso.slice(0, 4);
  if (year < YEARS[0] || year > YEARS[1])
    throw new Error(`Write the year in full, from ${YEARS.join(" to ")}: it now reads ${year}.`);
  return iso;
}

export function checkbox(label, attributes) {
  return h("label.check", null, h("input", { type: "checkbox", ...attributes }), label);
}

/** `options` is a list of [value, label]. */
export function select(options, chosen, attributes) {
  const option = ([value, label]) =>
    h("option", { value, selected: String(value) === String(chosen ?? "") }, label);
  return h("select", attributes, options.map(option));
}

export function form(attributes, submit, ...children) {
  async function onsubmit(event) {
    event.preventDefault();
    clearToasts();
    try {
      await submit();
    } catch (error) {
      report(error);
    }
  }
  return h("form", { ...attributes, onsubmit }, children);
}

const TYPING_PAUSE_MS = 150;

/** A handler that calls `action(signal)` once typing pauses. The next keystroke aborts the signal. */
export function afterTyping(action) {
  let run;
  return ({ target }) => {
    run?.abort();
    const { signal } = (run = new AbortController());
    const act = () =>
      signal.aborted ||
      !target.isConnected ||
      action(signal).catch((error) => signal.aborted || report(error));
    setTimeout(act, TYPING_PAUSE_MS);
  };
}
