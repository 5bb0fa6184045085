// Runs a search and lists its hits.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { download } from "../lib/download.js";
import { count } from "../lib/format.js";
import { go, link, searchLink } from "../lib/routes.js";
import { enrol, reject } from "../lib/speakers.js";
import { reworded } from "../lib/wording.js";
import { button, linkButton } from "../parts/controls.js";
import { filterParameters, isFiltered, undatedNotice, withoutFilters } from "../parts/filters.js";
import { growingList } from "../parts/more.js";
import { askName } from "../parts/naming.js";
import { empty, notice } from "../parts/states.js";
import { toast } from "../parts/toasts.js";
import { hitCard } from "./hit.js";
import { searchFor } from "./subject.js";
import { voiceChoices } from "./voices.js";

const PAGE = 20;
const MOST_HITS = 1000;
const DEEPEST_OFFSET = 10_000;

/** A rejection belongs to a speaker, so a search without one must first get a name. */
async function rejectUnnamed(hit, { subject, query, used }) {
  const speaker = await askName({
    title: "Who are you looking for?",
    text: "Voxseek remembers “not them” for a named speaker. A new name is saved with the voice that you searched for.",
    action: "Save and leave this hit out",
    value: subject.suggestion,
    async submit(chosen) {
      if (!chosen.id && !subject.sample)
        throw new Error("A speaker model cannot be enrolled. Pick a known name, or name a right hit first.");
      const known = chosen.id ? chosen : (await enrol(chosen, await subject.sample(used))).speaker;
      return (await reject(known, hit.voice_id)).name;
    },
  });
  if (!speaker) return;
  toast(`The voice in ${hit.name} stays out of the hits for ${speaker}.`);
  searchFor({ speaker }, query);
}

function noHits(query, searched) {
  if (query.text) {
    return empty(
      "search",
      "No hit has these words",
      "They must follow each other, in a recording that has a transcript.",
      linkButton("Search without the words", searchLink({ ...query, text: null })),
    );
  }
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

// The page has its own way of saying these.
const REPLACED_NOTICES = /^The audio holds \d+ voices|^The date filter left out|^No hit has these words/;

function noticesOf({ notices, undated }) {
  const others = notices.filter((text) => !REPLACED_NOTICES.test(text));
  return [undatedNotice(undated), others.map((text) => notice(reworded(text)))];
}

const withOtherVoices = (hit) => [hit, ...hit.other_voices];

export async function results(subject, query, { signal, reload }) {
  const options = {
    ...filterParameters(query),
    hit_channel: query.hit_channel,
    text: query.text,
    matches_only: query.matches_only,
    group: query.group,
  };
  const ask = (paging, as) =>
    api.post("search", {
      body: subject.request.body,
      query: { ...subject.request.query, ...options, ...paging },
      signal,
      as,
    });
  const first = await ask({ limit: PAGE });
  const remarks = [voiceChoices(first.query, subject, query), noticesOf(first)];
  if (!first.hits.length) return [remarks, noHits(query, first.searched)];

  const [hits, tally] = [new Map(), h("h2")];
  const again = button("Search again with your corrections", reload, { icon: "retry", hidden: true });
  let [offset, reordered] = [0, false];
  const search = {
    subject,
    query,
    rejectUnnamed: (hit) => rejectUnnamed(hit, { subject, query, used: first.query }),
    corrected() {
      reordered = Boolean(subject.speaker);
      again.hidden = !reordered;
      drawTally();
    },
  };
  const rejected = () =>
    new Set(
      [...hits.values()]
        .flatMap(withOtherVoices)
        .filter((hit) => hit.rejected)
        .map((hit) => hit.voice_id),
    );
  const rankKey = (hit) => (query.group ? hit.recording_id : hit.voice_id);

  /** For each of these hits that has any left, its voices that the user has not rejected. */
  function ranksOf(listed) {
    const gone = rejected();
    const ranks = [...listed].map((best) => withOtherVoices(best).filter((hit) => !gone.has(hit.voice_id)));
    return ranks.filter((rank) => rank.length);
  }

  const moreMayMatch = () => offset !== null && [...hits.values()].at(-1).match;

  function drawTally() {
    const matches = ranksOf(hits.values()).filter(([best]) => best.match).length;
    fill(
      tally,
      matches ? `${moreMayMatch() ? "At least " : ""}${count(matches, "match", "matches")}` : "No match",
    );
  }

  function pageOf(reply) {
    const rows = [];
    for (const hit of reply.hits.filter((one) => !hits.has(rankKey(one)))) {
      if (!hit.match && [...hits.values()].every(({ match }) => match))
        rows.push(h("li.divider", null, "The nearest other voices, probably other people"));
      hits.set(rankKey(hit), hit);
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
    const limit = Math.min(MOST_HITS, ranksOf(hits.values()).length || 1);
    download(await ask({ limit, format: "csv", all_matches: true }, "blob"), `hits ${subject.title}`, "csv");
  }

  const among = h("span.muted.grow", null, `among ${count(first.searched, "voice")}`);
  return [
    remarks,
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
