// A recording's metadata, which the page calls labels.

import { h } from "../lib/dom.js";
import { button, iconButton } from "./controls.js";

const PREFIX = "meta.";

export const asParameters = (entries) =>
  Object.fromEntries(entries.map(([key, value]) => [PREFIX + key, value]));

export function fromParameters(query) {
  return Object.entries(query)
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, value]) => [key.slice(PREFIX.length), value]);
}

/** Each chip is a link that filters by its label. `linkFor` turns the filter into an address. */
export function labelChips(metadata, linkFor, most = Infinity) {
  const chip = ([key, value]) =>
    h(
      "a.chip.label",
      { href: linkFor(asParameters([[key, value]])), title: "Show only those with this label" },
      h("span.muted", null, key),
      " ",
      value,
    );
  const chips = Object.entries(metadata).map(chip);
  function unfold() {
    more.replaceWith(...chips.slice(most));
    chips[most].focus();
  }
  const more = h("button.chip", { type: "button", onclick: unfold }, `${chips.length - most} more`);
  return [chips.slice(0, most), chips.length > most && more];
}

function checkedEntries(entries) {
  const keys = entries.map(([key]) => key.normalize());
  const [unnamed, twice] = [entries.find(([key]) => !key), keys.find((key, at) => keys.indexOf(key) < at)];
  if (unnamed) throw new Error(`The value “${unnamed[1]}” needs a label beside it.`);
  if (twice) throw new Error(`The label “${twice}” is there twice. A label has one value.`);
  return entries;
}

/** Rows of key and value. `entries()` gives those that are not empty, and throws if one would be lost. */
export function labelEditor(initial = []) {
  const rows = new Map();

  function addRow([key, value]) {
    const keyInput = h("input", {
      value: key,
      placeholder: "programme",
      "aria-label": "Label",
      maxlength: 100,
    });
    const valueInput = h("input", { value, placeholder: "Morning news", "aria-label": "Value" });
    // An input drops line breaks, which an untouched text must keep.
    const reader =
      (input, text, shown = input.value) =>
      () =>
        input.value === shown ? text : input.value.trim();
    const readers = [reader(keyInput, key), reader(valueInput, value)];
    const row = h(
      ".pair",
      null,
      keyInput,
      valueInput,
      iconButton("close", "Remove this label", () => removeRow(row)),
    );
    rows.set(row, () => readers.map((read) => read()));
    add.before(row);
    return keyInput;
  }

  function removeRow(row) {
    rows.delete(row);
    row.remove();
    add.focus();
  }

  const add = button("Add a label", () => addRow(["", ""]).focus(), { icon: "plus", kind: "quiet" });
  const element = h(".pairs", null, add);
  initial.forEach(addRow);
  const filled = () => [...rows.values()].map((read) => read()).filter(([key, value]) => key || value);
  return { element, entries: () => checkedEntries(filled()) };
}
