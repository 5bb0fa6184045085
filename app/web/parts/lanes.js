// A recording's voices, one to a lane, on the waveform's time axis.

import { playButton, timeline } from "../audio/timeline.js";
import { recordingTrack } from "../audio/tracks.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { channelName, length, voiceName } from "../lib/format.js";
import { link, voiceLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { speakerNamed } from "../lib/speakers.js";
import { grade } from "../lib/sureness.js";
import { button, linkButton } from "./controls.js";
import { confirmVoice, nameVoice } from "./naming.js";
import { facts } from "./states.js";

export const COLOURS = 6;

function lane(recording, voice, position) {
  const track = recordingTrack(recording, voice);
  const [head, strip] = [h(".row"), h("div")];
  let candidate; // Undefined until identified, then null for an unknown voice.

  function named(speaker) {
    if (!speaker) return;
    voice.speaker = speaker;
    drawHead();
    head.querySelector(".name").focus();
  }

  function drawHead() {
    const label = voiceName(voice, position);
    const guess = !voice.speaker && (candidate ?? (voice.suggested && { name: voice.suggested }));
    const about = facts(
      length(voice.seconds),
      recording.voices.some(({ channel }) => channel) && channelName(voice.channel),
      guess && h("strong.guess", null, `${candidate ? grade(guess.expected_false).label : "Suggested"}: ${guess.name}`),
      !voice.speaker && !guess && candidate === null && "No named speaker matches",
    );
    const confirm = async () =>
      named(await confirmVoice(candidate ?? (await speakerNamed(guess.name)), voice.id));
    const corrections = [
      guess && button(`This is ${guess.name}`, confirm, { icon: "check", kind: "quiet" }),
      button(
        voice.speaker || guess ? "Someone else…" : "This is…",
        async () => named(await nameVoice(voice.id, { owner: voice.speaker })),
        { icon: "person", kind: "quiet" },
      ),
    ];
    fill(
      head,
      recording.has_audio && playButton(track, label),
      h(
        ".toolbar.grow",
        null,
        voice.speaker ? h("a.name", { href: link("speaker", label) }, label) : h("span.name", null, label),
        about,
      ),
      h(
        ".toolbar.actions",
        null,
        linkButton("Find this voice", voiceLink(voice.id, recording.id), { icon: "search", kind: "quiet" }),
        session.mayWrite && corrections,
      ),
    );
  }

  drawHead();
  return {
    element: h(`li.lane.colour-${position % COLOURS}`, null, head, strip),
    showView: (view) => fill(strip, timeline(track, { view, playable: recording.has_audio })),
    async showIdentity(identified) {
      const found = identified.find(({ voice_id }) => voice_id === voice.id);
      candidate = found?.speaker
        ? { ...found.candidates[0], id: (await speakerNamed(found.speaker)).id }
        : null;
      drawHead();
    },
  };
}

export function lanes(recording) {
  const all = recording.voices.map((voice, position) => lane(recording, voice, position));
  return {
    element: h(
      "ol.lanes",
      { "aria-label": "Voices" },
      all.map(({ element }) => element),
    ),
    showView: (view) => all.forEach((one) => one.showView(view)),
    async identify() {
      const { voices } = await api.post("identify", { query: { recording: recording.id, limit: 1 } });
      await Promise.all(all.map((one) => one.showIdentity(voices)));
    },
  };
}
