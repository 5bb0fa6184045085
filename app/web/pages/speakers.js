import { fill, h } from "../lib/dom.js";
import { count, length } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { amend, go, link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { speakersNamed } from "../lib/speakers.js";
import { afterTyping, button, field, linkButton } from "../parts/controls.js";
import { acceptDrops } from "../parts/drop-zone.js";
import { enrolClips } from "../parts/enrolling.js";
import { growingList } from "../parts/more.js";
import { askName, confirmAdding } from "../parts/naming.js";
import { speakerTabs } from "../parts/navigation.js";
import { empty, facts, heading } from "../parts/states.js";

const PAGE = 100;

async function enrolSpeaker() {
  const clips = h("input", { type: "file", multiple: true, required: true });
  function receive(files) {
    const transfer = new DataTransfer();
    for (const { file } of files) transfer.items.add(file);
    clips.files = transfer.files;
  }
  const name = await askName({
    title: "Enrol a speaker",
    text: "Clips from different days and microphones work best. Of each, only the voice that talks most is kept.",
    more: acceptDrops(field("Clips", clips), receive),
    action: "Enrol",
    undoable: true,
    submit(speaker, dialog) {
      confirmAdding(speaker, dialog);
      return enrolClips(speaker, [...clips.files], dialog.cancelled);
    },
  });
  if (name) go(link("speaker", name));
}

function speakerRow({ name, samples, seconds, watch, watch_lapsed: lapsed, ignored }) {
  return h(
    "li.row",
    null,
    h("span.avatar", null, icon("person")),
    h(
      ".grow",
      null,
      h("a.name", { href: link("speaker", name) }, name),
      h(
        ".toolbar",
        null,
        facts(count(samples.length, "sample"), length(seconds)),
        watch > 0 && !lapsed && h("span.chip.named", null, icon("bell"), "Watched"),
        lapsed && h("span.chip.lapsed", null, icon("warning"), "Watch lapsed: needs a sample"),
        ignored && h("span.chip", null, "Ignored"),
      ),
    ),
    samples.length > 0 && linkButton("Find", searchLink({ speaker: name }), { icon: "search" }),
  );
}

/** The list, or nothing if no name holds `part`. */
async function speakerList(part, signal) {
  let cursor = null;
  async function nextPage() {
    const { speakers, next } = await speakersNamed(part, { cursor, limit: PAGE }, signal);
    // The API pages in the order of naming, so only a list that is whole can be alphabetical.
    if (!cursor && !next) speakers.sort((one, other) => one.name.localeCompare(other.name));
    cursor = next;
    return { rows: speakers.map(speakerRow), more: Boolean(next) };
  }
  const first = await nextPage();
  return first.rows.length > 0 && growingList("ul.card.rows", first, nextPage);
}

export async function speakersPage({ query, signal }) {
  const anybody = await speakerList("", signal);
  const found = async (typing) =>
    (await speakerList(query.name ?? "", typing)) || empty("search", "No name holds that");
  const listing = h(".stack", null, query.name ? await found(signal) : anybody);
  const finder = h("input", {
    type: "search",
    maxlength: 200,
    placeholder: "Find by name",
    "aria-label": "Find by name",
    value: query.name,
    oninput: afterTyping(async (typing) => {
      amend(query, { name: finder.value || null });
      fill(listing, await found(typing));
    }),
  });
  const nobody = empty(
    "people",
    "Nobody has a name yet",
    "Name a hit or a voice in a recording, enrol a clip, or start with the people who talk most.",
    linkButton("See the regulars", link("regulars")),
  );
  return [
    heading(
      "Speakers",
      "People with a name, whom you can search for and watch.",
      session.mayWrite && button("Enrol a speaker", enrolSpeaker, { icon: "plus", kind: "primary" }),
    ),
    h(".toolbar.spread", null, speakerTabs(), anybody && finder),
    anybody ? listing : nobody,
  ];
}
