// Sets labels and a date on all the recordings that a filter finds.

import { api } from "../lib/api.js";
import { count } from "../lib/format.js";
import { checkedDate, dateInput, field } from "./controls.js";
import { ask } from "./dialog.js";
import { labelEditor, valuesByKey } from "./metadata.js";
import { toast } from "./toasts.js";

const ACTIONS = { add: "add", set: "set to", remove: "remove" };

function changeOf(date, entries) {
  const blank = entries.find(([, value, action]) => !value && action !== "remove");
  if (blank) throw new Error(`The label “${blank[0]}” needs a value.`);
  const valuesTo = (action) =>
    Object.fromEntries(valuesByKey(entries.filter(([, value, chosen]) => value && chosen === action)));
  const cleared = Object.fromEntries(entries.filter(([, value]) => !value).map(([key]) => [key, null]));
  if (!date && !entries.length) throw new Error("Type a date, or add a label.");
  const set = { ...cleared, ...valuesTo("set") };
  return { recorded_at: date || undefined, set, add: valuesTo("add"), remove: valuesTo("remove") };
}

export function editAll(query) {
  const [date, labels] = [dateInput(), labelEditor([["", ""]], ACTIONS, "Action")];
  return ask({
    title: "Edit all that were found",
    text: "What you leave empty stays as it is. Removing a label with no value removes all its values.",
    fields: [field("Recorded on", date), labels.element],
    action: "Continue",
    async submit({ confirm }) {
      const json = changeOf(checkedDate(date), labels.entries());
      const found = count((await api.patch("recordings", { query, json })).recordings, "recording");
      confirm(`This changes ${found}, and cannot be undone.`, "Change them");
      const { recordings } = await api.patch("recordings", { query: { ...query, dry_run: "false" }, json });
      toast(`Changed ${count(recordings, "recording")}.`);
    },
  });
}
