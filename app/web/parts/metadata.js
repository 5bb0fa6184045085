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

export function labelChips(metadata, most = Infinity) {
  const chip = ([key, value]) =>
    h("span.chip", { title: `${key}: ${value}` }, h("span.muted", null, key), " ", value);
  return Object.entries(metadata).slice(0, most).map(chip);
}

/** Rows of key and value. `entries()` gives those that have a key. */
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
    const shown = valueInput.value; // An input drops line breaks, which an untouched value must keep.
    const row = h(
      ".pair",
      null,
      keyInput,
      valueInput,
      iconButton("close", "Remove this label", () => removeRow(row)),
    );
    rows.set(row, () => [keyInput.value.trim(), valueInput.value === shown ? value : valueInput.value]);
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
  return { element, entries: () => [...rows.values()].map((read) => read()).filter(([key]) => key) };
}
