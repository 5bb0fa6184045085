import { h } from "../lib/dom.js";
import { count, length } from "../lib/format.js";
import { go, link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { checkbox } from "../parts/controls.js";
import { acceptDrops } from "../parts/drop-zone.js";
import { filterControls } from "../parts/filters.js";
import { facts, later, notice } from "../parts/states.js";
import { chooserBar, chooserCard, clipReceiver } from "../search/chooser.js";
import { results } from "../search/results.js";
import { subjectOf } from "../search/subject.js";

function archiveSummary() {
  const recordings = (label) => h("a", { href: link("recordings") }, label);
  if (!status.latest) return null;
  if (!status.count("ready") && !status.pending) {
    return notice([
      "The archive is empty. ",
      session.mayWrite && [recordings("Add recordings"), " first, then search them here."],
    ]);
  }
  const { audio_hours, voices, speakers } = status.latest;
  return [
    facts(
      count(status.count("ready"), "recording"),
      length(3600 * audio_hours),
      count(voices, "voice"),
      count(speakers, "named speaker"),
    ),
    h(
      "p.footnote",
      null,
      "No clip? Open one of the ",
      recordings("recordings"),
      " and pick a voice, or meet the ",
      h("a", { href: link("regulars") }, "regulars"),
      ".",
    ),
  ];
}

async function startPage(query, signal) {
  await status.refresh();
  return h(
    ".stack.welcome",
    null,
    h(
      "header",
      null,
      h("h1", null, "Find where a person speaks"),
      h("p.muted", null, "Give a voice or a name, and get every recording and minute in which they talk."),
    ),
    query.clip && notice("A clip is not kept when the page reloads. Choose it again."),
    chooserCard(query, signal),
    archiveSummary(),
  );
}

export async function searchPage({ query, signal, reload }) {
  const subject = await subjectOf(query, signal);
  if (!subject) return startPage(query, signal);
  const apply = (changed) => go(searchLink(changed));
  const option = (label, key, value) =>
    checkbox(label, {
      id: key,
      checked: query[key] === value,
      onchange: ({ target }) => apply({ ...query, [key]: target.checked && value }),
    });
  const words = h(".grow", null, h("h1", null, subject.title), h(".muted", null, subject.about));
  const page = h(
    ".stack",
    null,
    chooserBar(query, signal),
    h("section.card.padded.subject", null, h(".row", null, subject.lead, words), subject.detail),
    h(
      ".toolbar",
      null,
      filterControls(query, apply, { channels: true }),
      option("Matches only", "matches_only", "true"),
      option("One hit a recording", "group", "recording"),
    ),
    status.pending > 0 &&
      notice(`Not searched, because still indexing: ${count(status.pending, "recording")}.`),
    later("Searching…", () => results(subject, query, { signal, reload })),
  );
  return acceptDrops(page, clipReceiver(query));
}
