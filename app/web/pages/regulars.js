import { playButton } from "../audio/timeline.js";
import { placeTrack } from "../audio/tracks.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, length } from "../lib/format.js";
import { go, link, searchLink, voiceLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { speakerNamed } from "../lib/speakers.js";
import { button, linkButton } from "../parts/controls.js";
import { filterControls, filterParameters, undatedNotice } from "../parts/filters.js";
import { growingList } from "../parts/more.js";
import { askName, confirmAdding, confirmVoice } from "../parts/naming.js";
import { speakerTabs } from "../parts/navigation.js";
import { placeRow } from "../parts/place.js";
import { confirmMatches } from "../parts/speaker-actions.js";
import { empty, facts, heading, later, notice } from "../parts/states.js";

const PAGE = 25;
const VOICES_LISTED = 10;
const VOICES_ENROLLED = 3;

function namePerson(person) {
  const voices = person.voices.filter(({ speaker }) => !speaker).slice(0, VOICES_ENROLLED);
  return askName({
    title: "Who is this?",
    text: `The name gets the ${count(voices.length, "longest appearance")} as samples: ${voices.map(({ name }) => name).join(", ")}. It is suggested for all the others.`,
    action: "Save",
    submit(speaker, dialog) {
      confirmAdding(speaker, dialog);
      return confirmVoice(
        speaker,
        voices.map(({ voice_id }) => voice_id),
      );
    },
  });
}

function personCard(person, rank) {
  const [longest, head] = [person.voices[0], h(".row")];
  function draw(speaker) {
    const label = speaker ?? `Regular ${rank}`;
    async function name() {
      const chosen = await namePerson(person);
      if (chosen) draw(chosen).querySelector(".name").focus();
    }
    const search = speaker ? searchLink({ speaker }) : voiceLink(longest.voice_id, longest.recording_id);
    const mayName = session.mayWrite && !speaker && person.voices.some((voice) => !voice.speaker);
    return fill(
      head,
      playButton(placeTrack(longest), label),
      h(
        ".grow",
        null,
        speaker ? h("a.name", { href: link("speaker", speaker) }, label) : h("span.name", null, label),
        facts(count(person.recordings, "recording"), `${length(person.seconds)} of talk`),
      ),
      h(
        ".toolbar.actions",
        null,
        linkButton("Find", search, { icon: "search", kind: "quiet" }),
        mayName && button("This is…", name, { icon: "person" }),
        session.mayWrite &&
          speaker &&
          button("Confirm all", async () => confirmMatches(await speakerNamed(speaker)), { icon: "check" }),
      ),
    );
  }
  const appearances = h(
    "details",
    null,
    h("summary", null, "Longest appearances"),
    h(
      "ul.rows",
      null,
      person.voices.map((voice) => placeRow(voice)),
    ),
  );
  return h("li.card.person", null, draw(person.speaker), appearances);
}

async function people(query, signal) {
  let [shown, total, undated, linking] = [0, 0, 0, false];
  async function nextPage() {
    const paging = { offset: shown, limit: PAGE, max_voices: VOICES_LISTED };
    const reply = await api.get("recurring", { query: { ...filterParameters(query), ...paging }, signal });
    ({ total, undated, linking } = reply);
    return { rows: reply.people.map((person) => personCard(person, ++shown)), more: shown < total };
  }
  const first = await nextPage();
  const nobody = empty(
    "people",
    "Nobody recurs yet",
    "People who talk in two or more recordings are listed here, ready to be named.",
  );
  return [
    linking && notice("Some recordings are still being indexed, and their voices may be missing here."),
    undatedNotice(undated),
    total ? growingList("ol.hits", first, nextPage) : nobody,
  ];
}

export function regularsPage({ query, signal }) {
  return [
    heading("Regulars", "Voices that recur in the archive, most talk first. Listen, then name them."),
    h(
      ".toolbar.spread",
      null,
      speakerTabs(),
      h(
        ".toolbar",
        null,
        filterControls(query, (changed) => go(link("regulars", null, changed))),
      ),
    ),
    later("Loading…", () => people(query, signal)),
  ];
}
