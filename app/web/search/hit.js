// One hit: where the person talks, how sure that is, and what to do about it.

import { saveExcerpt } from "../audio/excerpt.js";
import { playButton, timeline, turnButtons } from "../audio/timeline.js";
import { placeTrack } from "../audio/tracks.js";
import { fill, h } from "../lib/dom.js";
import { channelName, count, dateOf, length } from "../lib/format.js";
import { searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { reject, takeBack } from "../lib/speakers.js";
import { chanceInSearch } from "../lib/sureness.js";
import { button, iconButton, linkButton } from "../parts/controls.js";
import { askIf } from "../parts/dialog.js";
import { labelChips } from "../parts/metadata.js";
import { confirmVoice, lossOf, nameVoice } from "../parts/naming.js";
import { folderOf, placeRow, recordingLink } from "../parts/place.js";
import { facts } from "../parts/states.js";
import { speakerChip, verdict } from "../parts/verdict.js";
import { linkFor } from "./subject.js";
import { quotes } from "./words.js";

const LABELS_SHOWN = 3;

/** `search` has the subject, its query, `corrected()`, and `rejectUnnamed(hit)` for a subject without a name. */
export function hitCard(hit, search) {
  const { speaker, suggestion, voice } = search.subject;
  const name = speaker?.name;
  const [track, body] = [placeTrack(hit), h(".hit-body")];

  function redraw(draw) {
    search.corrected();
    draw();
    body.querySelector(".actions > *, .rejected button").focus({ preventScroll: true });
  }

  function named(given) {
    if (!given) return;
    hit.speaker = given;
    if (name) [hit.match, hit.expected_false] = given === name ? [true, 0] : [false, Infinity];
    redraw(drawHit);
  }

  async function refuse() {
    if (!name) return search.rejectUnnamed(hit);
    const wasConfirmed = hit.speaker === name;
    const { rejections } =
      (await askIf(await lossOf(hit.voice_id, name), {
        title: "Reject the only sample?",
        action: "Not them",
        submit: () => reject(speaker, hit.voice_id),
      })) ?? {};
    if (!rejections) return;
    hit.rejected = true;
    async function undo() {
      if (wasConfirmed) await confirmVoice(speaker, hit.voice_id);
      else await takeBack(speaker, rejections.find(({ voice_id }) => voice_id === hit.voice_id).id);
      hit.rejected = false;
      redraw(drawHit);
    }
    const words = h("span.grow.muted", null, `The voice in ${hit.name} stays out of the hits for ${name}.`);
    redraw(() => fill(body, h(".toolbar.rejected", null, words, button("Undo", undo))));
  }

  function corrections() {
    const confirmable = name && hit.speaker !== name;
    const owner = hit.speaker;
    const ask = async () => named(await nameVoice(hit.voice_id, { owner, suggestion: owner ?? suggestion }));
    const confirm = async () =>
      named(
        await askIf(await lossOf(hit.voice_id, owner), {
          title: `Give this voice to ${name}?`,
          action: `This is ${name}`,
          submit: () => confirmVoice(speaker, hit.voice_id),
        }),
      );
    return [
      confirmable &&
        button(`This is ${name}`, confirm, {
          icon: "check",
          kind: "quiet",
        }),
      button(name ? "Someone else…" : "This is…", ask, { icon: "person", kind: "quiet" }),
      hit.voice_id !== voice && button("Not them", refuse, { icon: "close", kind: "quiet" }),
    ];
  }

  function drawHit() {
    const title = h(
      "h3",
      null,
      recordingLink(hit.recording_id, hit.name),
      hit.speaker && speakerChip(hit.speaker),
      hit.offline && h("span.state.offline", { title: "Its file is out of reach." }, "Offline"),
    );
    const about = facts(
      dateOf(hit),
      `${search.query.text ? "The turns with these words take" : "Talks"} ${length(hit.seconds)} of ${length(hit.recording_seconds)}`,
      !hit.speaker && hit.suggested && hit.suggested !== name && `Suggested: ${hit.suggested}`,
      hit.channel > 0 && channelName(hit.channel),
      folderOf(hit),
    );
    const actions = h(
      ".toolbar.actions",
      null,
      linkButton("More like this", linkFor({ voice: hit.voice_id, in: hit.recording_id }, search.query), {
        icon: "search",
        kind: "quiet",
      }),
      session.mayWrite && corrections(),
      iconButton("download", "Save an excerpt", () => saveExcerpt(track)),
    );
    const summary = h(
      ".grow",
      null,
      title,
      h(
        ".toolbar",
        null,
        about,
        labelChips(hit.metadata, (label) => searchLink({ ...search.query, ...label }), LABELS_SHOWN),
      ),
    );
    fill(
      body,
      h(".hit-head", null, playButton(track), summary, verdict(hit.expected_false, chanceInSearch)),
      timeline(track),
      quotes(hit, track),
      h(".hit-foot", null, turnButtons(track), actions),
      hit.airings.length > 0 &&
        h(
          "details",
          null,
          h("summary", null, `Also aired in ${count(hit.airings.length, "other recording")}`),
          h(
            "ul.rows",
            null,
            hit.airings.map((airing) => placeRow(airing)),
          ),
        ),
    );
  }

  drawHit();
  const others =
    hit.other_voices.length > 0 &&
    h(
      "details",
      null,
      h("summary", null, `${count(hit.other_voices.length, "more voice")} in this recording`),
      h(
        "ol.hits",
        null,
        hit.other_voices.map((other) => hitCard(other, search)),
      ),
    );
  return h(hit.match ? "li.card.hit" : "li.card.hit.weak", null, body, others);
}
