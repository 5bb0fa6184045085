// Talk time as a bar chart: a bar for each speaker, or for each group with a part for each speaker.

import { h, svg } from "../lib/dom.js";
import { length } from "../lib/format.js";

const COLOURS = 6; // Further speakers share a grey.
const MOST_BARS = 120;

/** The periods from the first to the last, so that one without talk shows as a gap. */
function everyPeriod(groups, by) {
  const dated = groups.filter((group) => (by === "year" ? /^\d{4}$/ : /^\d{4}-\d\d$/).test(group));
  if (!["year", "month"].includes(by) || !dated.length) return groups;
  const [periods, date] = [[], new Date(dated[0])];
  while (periods.at(-1) !== dated.at(-1) && periods.length <= MOST_BARS) {
    periods.push(date.toISOString().slice(0, dated[0].length));
    date.setUTCMonth(date.getUTCMonth() + (by === "year" ? 12 : 1));
  }
  return periods.length > MOST_BARS ? groups : [...new Set([...periods, ...groups])].sort(inOrder);
}

const inOrder = (one, other) => (one === null) - (other === null) || (one < other ? -1 : 1);

const sum = (rows) => rows.reduce((seconds, row) => seconds + row.seconds, 0);

export function talkChart({ rows, totals }, by, groupName) {
  const ranks = new Map(totals.map(({ speaker }, rank) => [speaker, by ? Math.min(rank, COLOURS) : 0]));
  const bars = Map.groupBy(rows, (row) => (by ? row.group : row.speaker));
  const keys = by ? everyPeriod([...bars.keys()].sort(inOrder), by) : [...bars.keys()];
  const longest = [...bars.values()].reduce((most, parts) => Math.max(most, sum(parts)), 0) || 1;

  function bar(key) {
    const parts = bars.get(key) ?? [];
    let x = 0;
    const rectangles = parts.map(({ speaker, seconds }) => {
      const width = (100 * seconds) / longest;
      const place = { x: `${(x += width) - width}%`, width: `${width}%`, height: "100%" };
      const title = svg("title", null, `${speaker}: ${length(seconds)}`);
      return svg("rect", { ...place, class: `series-${ranks.get(speaker)}` }, title);
    });
    const name = by ? groupName(key) : key;
    return [
      h("span.bar-name", { title: name }, name),
      svg("svg", null, rectangles),
      h("span.muted", null, parts.length > 0 && length(sum(parts))),
    ];
  }

  const named = totals.slice(0, COLOURS).map(({ speaker }) => speaker);
  const key = (name, rank) => h("li", null, h(`span.swatch.series-${rank}`), name);
  const legend = [...named, ...(totals.length > COLOURS ? ["Others"] : [])].map(key);
  return h(
    "figure.card.padded.stack",
    { role: "img", "aria-label": "A bar chart of the table below" },
    by && h("ul.legend", null, legend),
    h(".talk-bars", null, keys.slice(0, MOST_BARS).map(bar)),
    keys.length > MOST_BARS && h("p.muted", null, `The chart stops after ${MOST_BARS} bars.`),
  );
}
