// Correcting who speaks when, and bringing turns or words. Each gives a true value if it was done.

import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { channelName, count, exactClock, length, parseClock, voiceName } from "../lib/format.js";
import { status } from "../lib/status.js";
import { checkbox, field, select } from "./controls.js";
import { ask } from "./dialog.js";
import { notice } from "./states.js";
import { toast } from "./toasts.js";

const MOST_VOICES = 500;

const change = ({ id }, json, query) => api.patch(path`recordings/${id}/turns`, { json, query });

/** The page follows a second pass by itself. A first pass is quick, and shows no progress. */
const findAgain = (recording, json) =>
  change(recording, json, { wait: status.latest?.segmentation.state !== "ready" });

const channelsOf = ({ voices }) => [...new Set(voices.map(({ channel }) => channel))].sort((a, b) => a - b);

function voiceChoices(recording) {
  const several = channelsOf(recording).length > 1;
  return recording.voices.map((voice, position) => {
    const about = [length(voice.seconds), several && channelName(voice.channel)].filter(Boolean);
    return { ...voice, label: `${voiceName(voice, position)} (${about.join(", ")})` };
  });
}

const unfinishedNotice = ({ refining, corrected }) =>
  refining &&
  !corrected &&
  notice("Who speaks when is still being refined. A correction now ends that.", "warning");

/** An untouched field keeps the exact time, so that no sliver of a turn stays behind. */
function timeField(label, seconds) {
  const input = h("input", { value: exactClock(seconds), required: true });
  function read() {
    const time = input.value === exactClock(seconds) ? seconds : parseClock(input.value);
    if (time === null) throw new Error(`Write “${label}” like 4:07.5.`);
    return time;
  }
  return [field(label, input), read];
}

/** `stretch` is a turn, or just a start and an end. Of a turn, only its own voice's talk moves. */
export function giveStretch(recording, { voice_id: voice, channel, start, end }) {
  const [[from, readFrom], [until, readUntil]] = [timeField("From", start), timeField("To", end)];
  const takers = voiceChoices(recording).filter(
    (one) => !voice || (one.id !== voice && one.channel === channel),
  );
  const to = select([
    ...takers.map(({ id, label }) => [id, label]),
    ["new", "A new voice"],
    ["nobody", "Nobody"],
  ]);
  const channels = voice ? [] : channelsOf(recording);
  const where = select(channels.map((one) => [one, channelName(one)]));
  const whereField = field("On", where);
  const showChannels = () =>
    (whereField.hidden = channels.length < 2 || !["new", "nobody"].includes(to.value));
  to.addEventListener("change", showChannels);
  showChannels();
  return ask({
    title: voice ? "Who says this?" : "Who talks in the selection?",
    text: "The voice prints follow, and so do the words.",
    fields: [
      field("Give it to", to),
      h(".fields", null, from, until, whereField),
      unfinishedNotice(recording),
    ],
    action: "Save",
    submit: () =>
      change(recording, {
        start: readFrom(),
        end: readUntil(),
        to: to.value,
        voice,
        channel: whereField.hidden ? undefined : Number(where.value),
      }),
  });
}

export function joinVoices(recording) {
  const boxes = voiceChoices(recording).map(({ id, label }) => checkbox(label, { value: id }));
  return ask({
    title: "Which voices are one person?",
    fields: [h(".voice-choices", null, boxes), unfinishedNotice(recording)],
    action: "Join",
    submit() {
      const join = boxes.flatMap(({ control }) => (control.checked ? [control.value] : []));
      if (join.length < 2) throw new Error("Choose at least two voices.");
      return change(recording, { join });
    },
  });
}

export function statePeople(recording) {
  const { corrected } = recording;
  const value = recording.voices.length || 1;
  const people = h("input", { type: "number", min: 1, max: MOST_VOICES, value, required: true });
  return ask({
    title: "How many people talk?",
    text: "The turns are found again for that number. Voices that were given different names stay apart.",
    fields: [field("People", people), corrected && notice("That drops your corrections.", "warning")],
    action: "Find the turns",
    submit: () => findAgain(recording, { people: Number(people.value), reset: corrected }),
  });
}

export const resetTurns = (recording) =>
  ask({
    title: "Find the turns again?",
    text: "Your corrections, and any number of people that you gave, are dropped. Names and words stay.",
    action: "Reset",
    danger: true,
    submit: () => findAgain(recording, { reset: true }),
  });

function askForFile({ accept, fields, send, ...wording }) {
  const file = h("input", { type: "file", accept, required: true });
  const submit = () => send(file.files[0]);
  return ask({ ...wording, fields: [field("File", file), fields], action: "Upload", submit });
}

export function uploadTurns(recording) {
  const names = checkbox("Its labels are speakers’ names");
  return askForFile({
    title: "Upload your own turns",
    text: "RTTM, Audacity labels or JSON. They replace the present turns.",
    fields: [names, unfinishedNotice(recording)],
    send: (body) =>
      api.put(path`recordings/${recording.id}/turns`, { body, query: { names: names.control.checked } }),
  });
}

export const uploadTranscript = ({ id }) =>
  askForFile({
    title: "Upload a transcript",
    text: "SRT, WebVTT or Whisper’s JSON. It replaces any that the recording has.",
    accept: ".srt,.vtt,.json",
    async send(body) {
      const { words } = await api.put(path`recordings/${id}/transcript`, { body });
      toast(`${count(words, "word")} taken in.`);
    },
  });

export const eraseTranscript = ({ id }) =>
  ask({
    title: "Erase the transcript?",
    text: "Its words are erased for good. A transcript file beside the audio stays where it is.",
    action: "Erase",
    danger: true,
    submit: () => api.delete(path`recordings/${id}/transcript`),
  });
