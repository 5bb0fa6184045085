// Runs a search and lists its hits.

import { api } from "../lib/api.js";
import { hitsAsCsv } from "../lib/csv.js";
import { fill, h } from "../lib/dom.js";
import { download } from "../lib/download.js";
import { clock, count, length } from "../lib/format.js";
import { go, link, searchLink } from "../lib/routes.js";
import { enrol, reject } from "../lib/speakers.js";
import { button, linkButton } from "../parts/controls.js";
import { filterParameters, isFiltered, withoutFilters } from "../parts/filters.js";
import { growingList } from "../parts/more.js";
import { askName } from "../parts/naming.js";
import { empty, notice } from "../parts/states.js";
import { toast } from "../parts/toasts.js";
import { hitCard } from "./hit.js";
import { searchFor } from "./subject.js";

const PAGE = 20;
const MOST_HITS = 1000;
const DEEPEST_OFFSET = 10_000;

/** A rejection belongs to a speaker, so a search without one must first get a name. */
async function rejectUnnamed(hit, { subject, query, heard }) {
  const speaker = await askName({
    title: "Who are you looking for?",
    text: "Voxseek remembers “not them” for a named speaker. A new name is saved with the voice that you searched for.",
    action: "Save and leave this hit out",
    value: subject.suggestion,
    async submit(name, isKnown) {
      if (!isKnown && !subject.sample)
        throw new Error("A speaker model cannot be enrolled. Pick a known name, or name a right hit first.");
      if (!isKnown) await enrol(name, await subject.sample(heard));
      await reject(name, hit.voice_id);
      return name;
    },
  });
  if (!speaker) return;
  toast(`The voice in ${hit.name} stays out of the hits for ${speaker}.`);
  searchFor({ speaker }, query);
}

function noHits(query, searched) {
  if (isFiltered(query) && !searched) {
    return empty(
      "filter",
      "No recording passes the filters",
      "",
      button("Remove the filters", () => go(searchLink(withoutFilters(query)))),
    );
  }
  if (!searched)
    return empty(
      "wave",
      "There is nothing to search yet",
      "",
      linkButton("Go to Recordings", link("recordings")),
    );
  const nearest =
    query.matches_only && linkButton("Show the nearest voices", searchLink({ ...query, matches_only: null }));
  return empty(
    "search",
    "No match",
    `None of ${count(searched, "voice")} sounds like this person. A longer clip may find them.`,
    nearest,
  );
}

/** The API's notice of several voices speaks of its parameters; here the waveform does their job. */
function noticesOf({ notices, query: heard }) {
  return notices.map((text) =>
    notice(
      /^The audio holds \d+ voices/.test(text)
        ? `${heard.voices} voices talk here. The search is for the one who talks most (${length(heard.seconds)}, from ${clock(heard.segments[0].start)}). Select a part of the waveform to search for another.`
        : text,
    ),
  );
}

export async function results(subject, query, { signal, reload }) {
  const options = {
    ...filterParameters(query),
    hit_channel: query.hit_channel,
    matches_only: query.matches_only,
    group: query.group,
  };
  const ask = (paging) =>
    api.post("search", {
      body: subject.request.body,
      query: { ...subject.request.query, ...options, ...paging },
      signal,
    });
  const first = await ask({ limit: PAGE });
  if (!first.hits.length) return [noticesOf(first), noHits(query, first.searched)];

  const [hits, tally] = [new Map(), h("h2")];
  const again = button("Search again with your corrections", reload, { icon: "retry", hidden: true });
  let [offset, reordered] = [0, false];
  const search = {
    subject,
    rejectUnnamed: (hit) => rejectUnnamed(hit, { subject, query, heard: first.query }),
    corrected() {
      reordered = Boolean(subject.name);
      again.hidden = !reordered;
      drawTally();
    },
  };
  const listed = () => [...hits.values()].filter((hit) => !hit.rejected);
  const moreMayMatch = () => offset !== null && [...hits.values()].at(-1).match;

  function drawTally() {
    const matches = listed().filter((hit) => hit.match).length;
    fill(
      tally,
      matches ? `${moreMayMatch() ? "At least " : ""}${count(matches, "match", "matches")}` : "No match",
    );
  }

  function pageOf(reply) {
    const rows = [];
    for (const hit of reply.hits.filter(({ voice_id }) => !hits.has(voice_id))) {
      if (!hit.match && [...hits.values()].every(({ match }) => match))
        rows.push(h("li.divider", null, "The nearest other voices, probably other people"));
      hits.set(hit.voice_id, hit);
      rows.push(hitCard(hit, search));
    }
    offset = reply.next_offset > DEEPEST_OFFSET ? null : reply.next_offset;
    drawTally();
    return { rows, more: offset !== null };
  }

  async function nextPage() {
    // A correction reorders the hits, so an offset into the old order would skip some.
    const reply = await ask(
      reordered ? { limit: Math.min(MOST_HITS, offset + PAGE) } : { offset, limit: PAGE },
    );
    reordered = false;
    return pageOf(reply);
  }

  async function exportHits() {
    const all = new Map(listed().map((hit) => [hit.voice_id, hit]));
    for (let from = moreMayMatch() ? 0 : null; from !== null && from <= DEEPEST_OFFSET;) {
      const reply = await ask({ offset: from, limit: MOST_HITS, matches_only: true });
      for (const hit of reply.hits) all.set(hit.voice_id, hit);
      from = reply.next_offset;
    }
    download(new Blob([hitsAsCsv([...all.values()])], { type: "text/csv" }), `hits ${subject.title}`, "csv");
  }

  const among = h("span.muted.grow", null, `among ${count(first.searched, "voice")}`);
  return [
    noticesOf(first),
    h(
      ".toolbar.tally-line",
      null,
      h(".toolbar.grow", { role: "status" }, tally, among),
      again,
      button("Export CSV", exportHits, { icon: "download" }),
    ),
    growingList("ol.hits", pageOf(first), nextPage),
    h("p.footnote", null, "A match is a lead, not proof. Listen before you rely on it."),
  ];
}
