// Narrows a search or a list by date and labels. The filters live in the address.

import { h } from "../lib/dom.js";
import { channelName, count, day } from "../lib/format.js";
import { button, checkedDate, dateInput, field, select } from "./controls.js";
import { ask } from "./dialog.js";
import { asParameters, fromParameters, labelEditor, MATCHES } from "./metadata.js";
import { notice } from "./states.js";

const CHANNELS = [
  ["", "Any"],
  ...Array.from({ length: 64 }, (_, channel) => [channel, channelName(channel)]),
];

/** The first moment after a day, month or year in ISO form. */
function endOf(iso) {
  const [end, unit] = [new Date(iso), { 4: "FullYear", 7: "Month" }[iso.length] ?? "Date"];
  end[`setUTC${unit}`](end[`getUTC${unit}`]() + 1);
  return end;
}

function labelFilter([name, values]) {
  const [[key, , match]] = fromParameters({ [name]: values });
  return [name, `${key}${match === "meta" ? ":" : " contains"} ${values.join(" or ")}`];
}

/** The API's parameters for the filters in an address, whose `to` is included. */
export function filterParameters(query) {
  const before = query.to && (endOf(query.to).toJSON() ?? query.to);
  return { after: query.from, before, ...asParameters(fromParameters(query)) };
}

function activeFilters(query) {
  return [
    query.from && ["from", `From ${day(query.from)}`],
    query.to && ["to", `To ${day(query.to)}`],
    query.hit_channel && ["hit_channel", channelName(Number(query.hit_channel))],
    ...Object.entries(asParameters(fromParameters(query))).map(labelFilter),
  ].filter(Boolean);
}

export const isFiltered = (query) => activeFilters(query).length > 0;

export function withoutFilters(query) {
  return { ...query, ...Object.fromEntries(activeFilters(query).map(([key]) => [key, null])) };
}

export const undatedNotice = (undated) =>
  undated > 0 &&
  notice(`The date filter left out ${count(undated, "recording")} with no date, or too rough a one.`);

async function editFilters(query, apply, channels) {
  const [from, to] = [query.from, query.to].map(dateInput);
  const channel = select(CHANNELS, query.hit_channel);
  const labels = labelEditor(fromParameters(query), MATCHES);
  const changed = await ask({
    title: "Filters",
    text: "A date leaves out recordings that have none. Repeat a label to accept any of several values.",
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
      const [first, last] = [from, to].map(checkedDate);
      if (first && last && endOf(last) <= new Date(first))
        throw new Error("The last day comes before the first.");
      const chosen = { from: first || null, to: last || null, hit_channel: channel.value || null };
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
