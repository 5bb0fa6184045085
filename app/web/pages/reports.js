// Talk time and who appears with whom. The choices live in the address.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, isoDate, length, number } from "../lib/format.js";
import { go, link } from "../lib/routes.js";
import { button, checkbox, field, linkButton, select } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { appearancesButton, tableButton } from "../parts/exports.js";
import { filterControls, filterParameters, undatedNotice } from "../parts/filters.js";
import { askName } from "../parts/naming.js";
import { empty, heading } from "../parts/states.js";
import { talkChart } from "../parts/talk-chart.js";

const [MOST_SPEAKERS, MOST_PAIRS, MOST_ROWS] = [30, 50, 500];
const SEPARATOR = "/"; // between the names in an address, since no name holds one
const ANY_LABEL = "label";

const show = (query) => go(link("reports", null, query));

const speakerLink = (name) => h("a", { href: link("speaker", name) }, name);

/** The first `words` columns hold text, and the rest numbers. */
function table(label, words, headers, rows) {
  const cell = (tag) => (content, column) => h(column < words ? tag : `${tag}.number`, null, content);
  const head = h("thead", null, h("tr", null, headers.map(cell("th"))));
  const lines = rows.map((row) => h("tr", null, row.map(cell("td"))));
  return h(".card.scrolling", null, h("table", { "aria-label": label }, head, h("tbody", null, lines)));
}

function groupingSelect(query) {
  const label = query.by?.startsWith("meta.") ? [[query.by, `By ${query.by.slice("meta.".length)}`]] : [];
  const options = [["", "In all"], ["year", "By year"], ["month", "By month"], ...label];
  async function onchange({ target }) {
    if (target.value !== ANY_LABEL) return show({ ...query, by: target.value || null });
    target.value = query.by ?? "";
    const key = h("input", { required: true, maxlength: 100, placeholder: "show" });
    const submit = () => `meta.${key.value.trim()}`;
    const by = await ask({ title: "Split by a label", fields: field("Label", key), action: "Apply", submit });
    if (by) show({ ...query, by });
  }
  const attributes = { id: "by", "aria-label": "Split", onchange };
  return select([...options, [ANY_LABEL, "By a label…"]], query.by, attributes);
}

function choices(query, names) {
  const withNames = (chosen) =>
    show({ ...query, speakers: chosen.join(SEPARATOR) || null, together: chosen.length > 1 && query.together });
  async function add() {
    const name = await askName({
      title: "Report on a speaker",
      action: "Add",
      submit(chosen) {
        if (!chosen.id) throw new Error("Nobody has that name.");
        return chosen.name;
      },
    });
    if (name) withNames([...new Set([...names, name])]);
  }
  const chip = (name) =>
    button(name, () => withNames(names.filter((other) => other !== name)), {
      icon: "close",
      kind: "applied",
      "aria-label": `Remove ${name}`,
    });
  const toggle = (label, key) =>
    checkbox(label, {
      id: key,
      checked: Boolean(query[key]),
      onchange: ({ target }) => show({ ...query, [key]: target.checked }),
    });
  return h(
    ".toolbar",
    null,
    button("Add a speaker", add, { icon: "person", id: "add-speaker" }),
    names.map(chip),
    filterControls(query, show),
    names.length > 1 && toggle("Only where all talk", "together"),
    toggle("Confirmed names only", "confirmed_only"),
  );
}

const section = (title, ...controls) => h(".toolbar.section", null, h("h2.grow", null, title), controls);

const rest = (text) => h("p.footnote", null, `${text} The CSV has all.`);

function talkSection(talk, query, chosen) {
  const { by } = query;
  const column = by && ({ year: "Year", month: "Month" }[by] ?? by.slice("meta.".length));
  const groupName = (group) => group ?? (by.startsWith("meta.") ? "No label" : "No date");
  const rows = talk.rows
    .slice(0, MOST_ROWS)
    .map((row) => [
      speakerLink(row.speaker),
      ...(by ? [groupName(row.group)] : []),
      length(row.seconds),
      length(row.confirmed_seconds),
      number(row.recordings),
    ]);
  const headers = ["Speaker", column, "Talk", "Confirmed", "Recordings"].filter(Boolean);
  return [
    section("Talk time", groupingSelect(query), tableButton("talk-time", { ...chosen, by })),
    talkChart(talk, by, groupName),
    table("Talk time", by ? 2 : 1, headers, rows),
    talk.total > MOST_SPEAKERS && rest(`These talk most of ${count(talk.total, "speaker")}.`),
    talk.rows.length > MOST_ROWS && rest(`These are the first ${MOST_ROWS} rows.`),
  ];
}

function companionSection({ pairs, total }, query, chosen) {
  function row({ speaker, companion, recordings }) {
    const both = link("reports", null, { ...query, speakers: speaker + SEPARATOR + companion, together: true });
    const shared = h("a", { href: both, title: "Report on these recordings" }, number(recordings));
    return [speakerLink(speaker), speakerLink(companion), shared];
  }
  return [
    section("Who appears with whom", tableButton("companions", chosen)),
    table("Who appears with whom", 2, ["Speaker", "With", "Recordings"], pairs.map(row)),
    total > MOST_PAIRS && rest(`These meet most of ${count(total, "pair")}.`),
  ];
}

async function sharedRecordings(chosen, signal) {
  const { appearances } = await api.get("appearances", { query: chosen, signal });
  const recordings = [...Map.groupBy(appearances, ({ recording_id: id }) => id).values()];
  const row = (voices) => [
    [
      h("a", { href: link("recording", voices[0].recording_id) }, voices[0].name),
      voices.every((voice) => voice.rebroadcast_of) && h("span.muted", null, " (rebroadcast)"),
    ],
    isoDate(voices[0]),
    length(voices.reduce((seconds, voice) => seconds + voice.seconds, 0)),
  ];
  const title = "Where they talk together";
  return [
    section(title),
    table(title, 2, ["Recording", "Date", "Their talk"], recordings.slice(0, MOST_ROWS).map(row)),
    recordings.length > MOST_ROWS && rest(`These are the first ${MOST_ROWS}.`),
  ];
}

export async function reportsPage({ query, signal }) {
  const names = query.speakers?.split(SEPARATOR) ?? [];
  const { together, confirmed_only } = query;
  const chosen = { speaker: names, together, confirmed_only, ...filterParameters(query) };
  const [talk, companions] = await Promise.all([
    api.get("talk-time", { query: { ...chosen, by: query.by, limit: MOST_SPEAKERS }, signal }),
    api.get("companions", { query: { ...chosen, limit: MOST_PAIRS }, signal }),
  ]);
  const anyTalk = talk.totals.some(({ seconds }) => seconds > 0);
  const nobody = empty(
    "chart",
    "There is no talk to report",
    "Reports count the voices that have a name.",
    linkButton("See the regulars", link("regulars")),
  );
  return [
    heading(
      "Reports",
      "Who talks how much, and with whom. No row counts the same audio twice.",
      anyTalk && appearancesButton(chosen),
    ),
    choices(query, names),
    undatedNotice(talk.undated),
    anyTalk ? talkSection(talk, query, chosen) : nobody,
    anyTalk && together && (await sharedRecordings(chosen, signal)),
    companions.pairs.length > 0 && companionSection(companions, query, chosen),
  ];
}
