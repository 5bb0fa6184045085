// A recording's metadata, which the page calls labels. An entry is [key, value], and a key may have several.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { afterTyping, button, iconButton, select } from "./controls.js";

// In a filter, an entry's third item says how its value must match.
export const MATCHES = { meta: "is", contains: "contains" };

let suggestionLists = 0;

export const entriesOf = (metadata) =>
  Object.entries(metadata).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));

/** A Map from each key to its values. */
export function valuesByKey(entries) {
  const values = new Map();
  for (const [key, value] of entries) values.set(key, [...(values.get(key) ?? []), value]);
  return values;
}

export const asParameters = (entries) =>
  Object.fromEntries(valuesByKey(entries.map(([key, value, match = "meta"]) => [`${match}.${key}`, value])));

export function fromParameters(query) {
  return entriesOf(query).flatMap(([name, value]) => {
    const [, match, key] = name.match(/^(meta|contains)\.(.*)$/s) ?? [];
    return match && value != null ? [[key, value, match]] : [];
  });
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
  const chips = entriesOf(metadata).map(chip);
  function unfold() {
    more.replaceWith(...chips.slice(most));
    chips[most].focus();
  }
  const more = h("button.chip", { type: "button", onclick: unfold }, `${chips.length - most} more`);
  return [chips.slice(0, most), chips.length > most && more];
}

function checkedEntries(entries) {
  const unnamed = entries.find(([key]) => !key);
  if (unnamed) throw new Error(`The value “${unnamed[1]}” needs a label beside it.`);
  return entries;
}

/** A list that offers an input the keys in use, or the values of the key that `keyInput` holds. */
function suggestionsFor(input, keyInput) {
  const list = h("datalist", { id: `suggestions-${++suggestionLists}` });
  const suggest = afterTyping(async (signal) => {
    const query = { key: keyInput?.value.trim(), part: input.value.trim().slice(0, 100) };
    const { suggestions = [] } = query.key === "" ? {} : await api.get("metadata", { query, signal });
    fill(
      list,
      suggestions.map(({ text }) => h("option", { value: text })),
    );
  });
  input.setAttribute("list", list.id);
  for (const event of ["focus", "input"]) input.addEventListener(event, suggest);
  return list;
}

/**
 * Rows of key and value. `entries()` gives those that are not empty, and throws if one would be lost.
 * With `modes`, a row also chooses one of these by a control called `modeLabel`.
 */
export function labelEditor(initial = [], modes = null, modeLabel = "Match") {
  const rows = new Map();

  function addRow([key, value, mode]) {
    const keyInput = h("input", {
      value: key,
      placeholder: "programme",
      "aria-label": "Label",
      maxlength: 100,
    });
    const valueInput = h("input", { value, placeholder: "Morning news", "aria-label": "Value" });
    const modeInput = modes && select(Object.entries(modes), mode, { "aria-label": modeLabel });
    // An input drops line breaks, which an untouched text must keep.
    const reader =
      (input, text, shown = input.value) =>
      () =>
        input.value === shown ? text : input.value.trim();
    const readers = [reader(keyInput, key), reader(valueInput, value), () => modeInput?.value];
    const row = h(
      modes ? ".pair.with-mode" : ".pair",
      null,
      keyInput,
      modeInput,
      valueInput,
      iconButton("close", "Remove this label", () => removeRow(row)),
      suggestionsFor(keyInput),
      suggestionsFor(valueInput, keyInput),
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
