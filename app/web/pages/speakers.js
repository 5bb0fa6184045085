import { fill, h } from "../lib/dom.js";
import { count, length } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go, link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { allSpeakers } from "../lib/speakers.js";
import { button, field, linkButton } from "../parts/controls.js";
import { enrolClips } from "../parts/enrolling.js";
import { unfoldingList } from "../parts/more.js";
import { askName } from "../parts/naming.js";
import { speakerTabs } from "../parts/navigation.js";
import { empty, facts, heading } from "../parts/states.js";

async function enrolSpeaker() {
  const clips = h("input", { type: "file", multiple: true, required: true });
  const name = await askName({
    title: "Enrol a speaker",
    text: "Clips from different days and microphones work best. Of each, only the voice that talks most is kept.",
    more: field("Clips", clips),
    action: "Enrol",
    submit: (chosen) => enrolClips(chosen, [...clips.files]),
  });
  if (name) go(link("speaker", name));
}

function speakerRow({ name, samples, seconds, watch, ignored }) {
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
        watch > 0 && h("span.chip.named", null, icon("bell"), "Watched"),
        ignored && h("span.chip", null, "Ignored"),
      ),
    ),
    samples.length > 0 && linkButton("Find", searchLink({ speaker: name }), { icon: "search" }),
  );
}

export async function speakersPage({ signal }) {
  const [speakers, listing] = [await allSpeakers(signal), h(".stack")];
  function draw(typed) {
    const found = speakers.filter(({ name }) => name.toLowerCase().includes(typed.trim().toLowerCase()));
    fill(
      listing,
      found.length ? unfoldingList("ul.card.rows", found, speakerRow) : empty("search", "No name holds that"),
    );
  }
  draw("");
  const finder = h("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    oninput: () => draw(finder.value),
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
    h(".toolbar.spread", null, speakerTabs(), speakers.length > 0 && finder),
    speakers.length ? listing : nobody,
  ];
}
