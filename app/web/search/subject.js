// Whom a search is for. A subject has the request that finds them, and the sample that enrols them.

import { openClip } from "../audio/clip.js";
import { playButton, timeline } from "../audio/timeline.js";
import { excerpt, recordingTrack } from "../audio/tracks.js";
import { waveform } from "../audio/waveform.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, count, length, voiceName } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go, link, searchLink } from "../lib/routes.js";
import { button } from "../parts/controls.js";
import { recordingLink } from "../parts/place.js";

const CLIPS_KEPT = 5;
const LONGEST_QUERY = 600;
const SUBJECT_KEYS = ["clip", "speaker", "voice", "in", "recording", "start", "end"];

// A file cannot be put in an address, so the address names one that the page holds.
const clips = new Map();

export async function keepClip(file) {
  const key = Date.now().toString(36);
  clips.set(key, await openClip(file, key));
  if (clips.size > CLIPS_KEPT) clips.delete(clips.keys().next().value);
  return key;
}

/** Looks for someone else with the same filters. */
export function searchFor(subject, query) {
  const kept = Object.entries(query).filter(([key]) => !SUBJECT_KEYS.includes(key));
  go(searchLink({ ...subject, ...Object.fromEntries(kept) }));
}

const badge = (name) => h("span.avatar", null, icon(name));

function ofClip({ file, isModel, track, peaks }, query) {
  const request = { body: file, query: { name: file.name, start: query.start, end: query.end } };
  const region = query.end && { start: Number(query.start) || 0, end: Number(query.end) };
  const actions = (chosen) =>
    button("Search the selection", () => searchFor({ clip: query.clip, ...chosen() }, query), {
      icon: "search",
      id: "search-region",
    });
  return {
    title: file.name,
    about: isModel ? "A speaker model" : track ? "Drag across the waveform to use a part." : "A clip",
    lead: badge(isModel ? "person" : "wave"),
    detail: track && waveform({ track, peaks, region, actions }),
    request,
    sample: isModel ? null : () => ({ body: file, query: { ...request.query, title: file.name } }),
  };
}

async function ofSpeaker(name, signal) {
  const speaker = await api.get(path`speakers/${name}`, { signal });
  const samples = h("a", { href: link("speaker", name) }, count(speaker.samples.length, "sample"));
  return {
    title: name,
    name,
    about: ["Known from ", samples, `, ${length(speaker.seconds)} of talk`],
    lead: badge("person"),
    request: { query: { speaker: name } },
  };
}

function ofVoice(id, recording) {
  const position = recording?.voices.findIndex((voice) => voice.id === id);
  const voice = recording?.voices[position];
  const request = { query: { voice: id } };
  const subject = {
    title: "A voice of the archive",
    lead: badge("wave"),
    voice: id,
    request,
    sample: () => request,
  };
  if (!voice) return subject;
  const track = recordingTrack(recording, voice);
  return {
    ...subject,
    title: voiceName(voice, position),
    suggestion: voice.speaker,
    about: ["As heard in ", recordingLink(recording.id, recording.name)],
    lead: playButton(track, "the voice that is searched for"),
    detail: timeline(track),
  };
}

function ofRegion(recording, query) {
  const part = { start: Number(query.start) || 0, end: Number(query.end) || recording.seconds };
  const track = recordingTrack(recording, { segments: [part] });
  async function sample(heard) {
    // When the search used a voice that is in the archive, it answers with exactly that voice's talk.
    const talk = ({ channel, segments }) => JSON.stringify([channel, segments]);
    const stored = recording.voices.find((voice) => talk(voice) === talk(heard));
    if (stored) return { query: { voice: stored.id } };
    const end = Math.min(part.end, part.start + LONGEST_QUERY);
    const body = await excerpt(recording.id, { start: part.start, end, channel: heard.channel });
    return { body, query: { title: "A part of a recording" } };
  }
  return {
    title: `Whoever talks most from ${clock(part.start)} to ${clock(part.end)}`,
    about: ["In ", recordingLink(recording.id, recording.name)],
    lead: playButton(track, "the part that is searched for"),
    detail: timeline(track),
    request: { query: { recording: recording.id, start: query.start, end: query.end } },
    sample,
  };
}

export async function subjectOf(query, signal) {
  const recording = (id) => id && api.get(path`recordings/${id}`, { signal });
  if (clips.has(query.clip)) return ofClip(clips.get(query.clip), query);
  if (query.speaker) return ofSpeaker(query.speaker, signal);
  if (query.voice) return ofVoice(query.voice, await recording(query.in));
  if (query.recording) return ofRegion(await recording(query.recording), query);
  return null;
}
