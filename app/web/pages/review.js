// The voices whose name is in doubt, one at a time: listen, then say yes or no.

import { player } from "../audio/player.js";
import { playButton } from "../audio/timeline.js";
import { placeTrack } from "../audio/tracks.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dateOf, length } from "../lib/format.js";
import { session } from "../lib/session.js";
import { enrol, reject, takeBack } from "../lib/speakers.js";
import { button } from "../parts/controls.js";
import { speakerTabs } from "../parts/navigation.js";
import { folderOf, recordingLink } from "../parts/place.js";
import { empty, facts, heading, later } from "../parts/states.js";

const PAGE = 50;

const keyOf = (voice) => `${voice.candidate_id}/${voice.voice_id}`;

/** Answers change what else is in doubt, so it starts over until nothing new comes. */
async function* doubtfulVoices(speaker, signal) {
  const seen = new Set();
  for (let before = -1; seen.size > before; ) {
    before = seen.size;
    let cursor = null;
    do {
      const limit = Math.min(1000, PAGE + seen.size); // Skipped voices stay in the queue.
      const page = await api.get("review", { query: { speaker, cursor, limit }, signal });
      for (const voice of page.voices.filter((one) => !seen.has(keyOf(one)))) {
        seen.add(keyOf(voice));
        yield voice;
      }
      cursor = page.next;
    } while (cursor);
  }
}

/** Gives the id of the sample or rejection, by which the answer can be taken back. */
async function say(voice, yes) {
  const speaker = { name: voice.candidate, id: voice.candidate_id };
  if (yes) return (await enrol(speaker, { query: { voice: voice.voice_id } })).sample.id;
  const { rejections } = await reject(speaker, voice.voice_id);
  return rejections.find(({ voice_id }) => voice_id === voice.voice_id).id;
}

const shortcut = (key, label, action, options) =>
  button(`${label} (${key})`, action, { "aria-keyshortcuts": key, ...options });

async function queue(speaker, signal) {
  const [voices, box, answered, putOff] = [doubtfulVoices(speaker, signal), h(".stack"), [], []];
  let current;

  async function next(play) {
    current = putOff.pop() ?? (await voices.next()).value;
    if (!signal.aborted) draw(play);
  }

  async function answer(yes) {
    answered.push({ voice: current, sampleId: await say(current, yes) });
    await next(true);
  }

  async function undo() {
    const { voice, sampleId } = answered.at(-1);
    await takeBack({ name: voice.candidate, id: voice.candidate_id }, sampleId);
    answered.pop();
    putOff.push(...(current ? [current] : []), voice);
    await next(true);
  }

  /** One action at a time, so that a second key press cannot answer for a voice that is not shown yet. */
  const alone = (action) => async () => {
    if (box.ariaBusy) return;
    box.ariaBusy = "true";
    await action().finally(() => (box.ariaBusy = null));
  };

  function draw(play) {
    const back = answered.length > 0 && shortcut("U", "Undo", alone(undo), { kind: "quiet" });
    if (!current) {
      player.close();
      return fill(box, empty("check", "Nothing is in doubt", "Close calls for named speakers come here.", back));
    }
    const track = placeTrack({ ...current, segments: current.clearest });
    const question = h("h2", { tabindex: -1 }, `Is this ${current.candidate}?`);
    const about = facts(
      recordingLink(current.recording_id, current.name),
      dateOf(current),
      `${length(current.seconds)} of talk`,
      folderOf(current),
    );
    const [yes, no, skip] = [() => answer(true), () => answer(false), () => next(true)].map(alone);
    const answers = [
      session.mayWrite && shortcut("Y", "Yes", yes, { icon: "check", kind: "primary" }),
      session.mayWrite && shortcut("N", "No", no, { icon: "close" }),
      shortcut("S", "Skip", skip, { kind: "quiet" }),
      back,
    ];
    const head = h(".row", null, playButton(track, "the clearest seconds"), h(".grow", null, question, about));
    fill(box, h("section.card.padded.stack", null, head, h(".toolbar", null, answers)));
    if (!play) return;
    question.focus();
    if (!current.offline) player.play(track, track.segments[0].start);
  }

  function onKey(event) {
    const modified = event.ctrlKey || event.metaKey || event.altKey || event.repeat;
    if (modified || !/^[a-z]$/i.test(event.key) || event.target.closest("input, select, dialog")) return;
    box.querySelector(`[aria-keyshortcuts="${event.key.toUpperCase()}"]`)?.click();
  }

  await next(false);
  addEventListener("keydown", onKey, { signal });
  return box;
}

export function reviewPage({ query, signal }) {
  return [
    heading("Review", `Voices that may be ${query.speaker ?? "a named speaker"}. Listen, then answer.`),
    h(".toolbar.spread", null, speakerTabs()),
    later("Looking for close calls…", () => queue(query.speaker, signal)),
  ];
}
