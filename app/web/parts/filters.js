// Narrows a search or a list by date and labels. The filters live in the address.

import { h } from "../lib/dom.js";
import { channelName, count, day } from "../lib/format.js";
import { button, checkedDate, dateInput, field, select } from "./controls.js";
import { ask } from "./dialog.js";
import { asParameters, fromParameters, labelEditor } from "./metadata.js";
import { notice } from "./states.js";

const DAY_MS = 86_400_000;
const CHANNELS = [
  ["", "Any"],
  ...Array.from({ length: 64 }, (_, channel) => [channel, channelName(channel)]),
];

/** The API's parameters for the filters in an address, whose `to` is a day that is included. */
export function filterParameters(query) {
  const before = query.to && (new Date(Date.parse(query.to) + DAY_MS).toJSON() ?? query.to);
  return { after: query.from, before, ...asParameters(fromParameters(query)) };
}

function activeFilters(query) {
  return [
    query.from && ["from", `From ${day(query.from)}`],
    query.to && ["to", `To ${day(query.to)}`],
    query.hit_channel && ["hit_channel", channelName(Number(query.hit_channel))],
    ...fromParameters(query).map((entry) => [Object.keys(asParameters([entry]))[0], entry.join(": ")]),
  ].filter(Boolean);
}

export const isFiltered = (query) => activeFilters(query).length > 0;

export function withoutFilters(query) {
  return { ...query, ...Object.fromEntries(activeFilters(query).map(([key]) => [key, null])) };
}

export const undatedNotice = (undated) =>
  undated > 0 && notice(`The date filter left out ${count(undated, "recording")} with no date.`);

async function editFilters(query, apply, channels) {
  const [from, to] = [query.from, query.to].map(dateInput);
  const channel = select(CHANNELS, query.hit_channel);
  const labels = labelEditor(fromParameters(query));
  const changed = await ask({
    title: "Filters",
    text: "A date leaves out recordings that have none. Labels must match exactly.",
    fields: [
      h(
        ".fields",
        null,
        field("Recorded from", from),
        field("Recorded to", to),
        channels && field("Channel", channel),
      ),
      labels.element,
    ],
    action: "Apply",
    submit() {
      for (const input of [from, to]) checkedDate(input);
      if (from.value && to.value && to.value < from.value)
        throw new Error("The last day comes before the first.");
      const chosen = { from: from.value || null, to: to.value || null, hit_channel: channel.value || null };
      return { ...withoutFilters(query), ...chosen, ...asParameters(labels.entries()) };
    },
  });
  if (changed) apply(changed);
}

/** The Filters button, and a chip that removes each filter. `apply` gets the new query. */
export function filterControls(query, apply, { channels = false } = {}) {
  const chip = ([key, label]) =>
    button(label, () => apply({ ...query, [key]: null }), {
      icon: "close",
      kind: "applied",
      "aria-label": `Remove the filter ${label}`,
    });
  return [
    button("Filters", () => editFilters(query, apply, channels), { icon: "filter", id: "filters" }),
    activeFilters(query).map(chip),
  ];
}
