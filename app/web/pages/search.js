import { fill, h } from "../lib/dom.js";
import { count, length } from "../lib/format.js";
import { amend, go, link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { button, checkbox } from "../parts/controls.js";
import { acceptDrops } from "../parts/drop-zone.js";
import { filterControls } from "../parts/filters.js";
import { facts, later, notice } from "../parts/states.js";
import { chooserBar, chooserCard, clipReceiver } from "../search/chooser.js";
import { results } from "../search/results.js";
import { subjectOf } from "../search/subject.js";
import { wordsField } from "../search/words.js";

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

/** A box that is drawn anew whenever the archive's counts change. */
function live(draw, signal) {
  const box = h(".stack", null, draw());
  status.addEventListener("change", () => fill(box, draw()), { signal });
  return box;
}

function unfinishedWork(reload, signal) {
  const wasBusy = status.pending + status.refining > 0;
  function draw() {
    if (status.pending)
      return notice(`Not searched, because still indexing: ${count(status.pending, "recording")}.`);
    if (status.refining)
      return notice(
        `Hits may change: the voices of ${count(status.refining, "recording")} are being refined.`,
      );
    return (
      wasBusy && h(".toolbar", null, button("Indexing is done: search again", reload, { icon: "retry" }))
    );
  }
  return live(draw, signal);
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
    query.clip &&
      notice("A clip is not kept when the page reloads. Choose it again, and its selection comes back."),
    chooserCard(query, signal),
    live(archiveSummary, signal),
  );
}

export async function searchPage({ query, signal, reload }) {
  const searched = { ...query };
  const outdated = h(
    ".notice.toolbar",
    { role: "status" },
    h("span.grow", null, "The hits below are for the earlier selection."),
    button("Search again", () => go(searchLink(query)), { icon: "search", kind: "primary" }),
  );
  outdated.hidden = true;

  // The selection goes into the address at once, so that filters and a reload keep it.
  function onSelect(region) {
    const isSearched = ["start", "end"].every((edge) => Number(searched[edge] ?? 0) === (region[edge] ?? 0));
    amend(query, { ...region, query_voice: isSearched ? searched.query_voice : null });
    outdated.hidden = isSearched;
    hits.classList.toggle("outdated", !isSearched);
  }

  const subject = await subjectOf(query, { signal, onSelect });
  if (!subject) return startPage(query, signal);
  const apply = (changed) => go(searchLink(changed));
  const option = (label, key, value) =>
    checkbox(label, {
      id: key,
      checked: query[key] === value,
      onchange: ({ target }) => apply({ ...query, [key]: target.checked && value }),
    });
  const words = h(".grow", null, h("h1", null, subject.title), h(".muted", null, subject.about));
  const hits = later("Searching…", () => results(subject, searched, { signal, reload }));
  const page = h(
    ".stack.searching",
    null,
    chooserBar(query, signal),
    h("section.card.padded.subject", null, h(".row", null, subject.lead, words), subject.detail),
    h(
      ".toolbar.options",
      null,
      wordsField(query, apply),
      filterControls(query, apply, { channels: true }),
      option("Matches only", "matches_only", "true"),
      option("One hit a recording", "group", "recording"),
    ),
    subject.remark && notice(subject.remark),
    unfinishedWork(reload, signal),
    outdated,
    hits,
  );
  return acceptDrops(page, clipReceiver(query));
}
