// Whom a search is for. A subject has the request that finds them, and the sample that enrols them.

import { detached, openClip } from "../audio/clip.js";
import { playButton, timeline } from "../audio/timeline.js";
import { excerpt, peaksOfRecording, recordingTrack, turnsOf } from "../audio/tracks.js";
import { regionIn, waveform } from "../audio/waveform.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, count, length, voiceName } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go, link, searchLink } from "../lib/routes.js";
import { speakerNamed } from "../lib/speakers.js";
import { button } from "../parts/controls.js";
import { recordingLink } from "../parts/place.js";

const CLIPS_KEPT = 5;
const LONGEST_QUERY = 600;
const SUBJECT_KEYS = ["clip", "speaker", "voice", "in", "recording", "start", "end", "query_voice"];

// A file cannot be put in an address, so the address names one that the page holds.
const clips = new Map();

/** The address that looks for someone else with the same filters. */
export function linkFor(subject, query) {
  const kept = Object.entries(query).filter(([key]) => !SUBJECT_KEYS.includes(key));
  return searchLink({ ...subject, ...Object.fromEntries(kept) });
}

export const searchFor = (subject, query) => go(linkFor(subject, query));

/** The same file gets the same key, so an address finds its selection again after a reload. */
async function keyOf(file) {
  const some = new Blob([`${file.size} ${file.name}`, file.slice(0, 2 ** 18), file.slice(-(2 ** 18))]);
  const bytes = new Uint8Array(await some.arrayBuffer());
  return (bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0).toString(36);
}

export async function searchWithClip(file, query) {
  const key = await keyOf(file);
  clips.delete(key);
  clips.set(key, { file: await detached(file) });
  if (clips.size > CLIPS_KEPT) clips.delete(clips.keys().next().value);
  if (key === query.clip) go(searchLink(query));
  else searchFor({ clip: key }, query);
}

const badge = (name) => h("span.avatar", null, icon(name));

function selector(wave, query, onSelect) {
  const actions = () =>
    button("Search the selection", () => go(searchLink(query)), { icon: "search", id: "search-region" });
  return waveform({ ...wave, onSelect, actions });
}

/** An enrolment takes whoever talks most, so any other voice is enrolled from its longest turn. */
function partHolding(used, part) {
  if (JSON.stringify(used.segments) === JSON.stringify(used.all_voices[0].segments)) return part;
  const longer = (one, other) => (other.end - other.start > one.end - one.start ? other : one);
  return { ...turnsOf(used.segments).reduce(longer), channel: used.channel };
}

async function ofClip(clip, query, { signal, onSelect }) {
  const { file } = clip;
  const { isModel, track, peaks } = (clip.opened ??= await openClip(file, query.clip, signal));
  const region = track && regionIn(query, track.seconds);
  const isCut = region?.end - region?.start > LONGEST_QUERY;
  if (isCut) region.end = Math.floor(region.start + LONGEST_QUERY);
  const part = isCut ? region : { start: query.start, end: query.end };
  return {
    title: file.name,
    about: isModel ? "A speaker model" : track ? "Drag across the waveform to use a part." : "A clip",
    remark:
      isCut && `A search takes ten minutes at most, so it used ${clock(part.start)} to ${clock(part.end)}.`,
    lead: badge(isModel ? "person" : "wave"),
    detail: track && selector({ track, peaks, region }, query, onSelect),
    request: { body: file, query: { ...part, name: file.name, query_voice: query.query_voice } },
    trackOf: track && (({ segments }, position) => ({ ...track, key: `${track.key}/${position}`, segments })),
    sample: isModel
      ? null
      : (used) => ({ body: file, query: { ...partHolding(used, part), title: file.name } }),
  };
}

async function ofSpeaker(name, signal) {
  const speaker = await speakerNamed(name, signal);
  const samples = h("a", { href: link("speaker", name) }, count(speaker.samples.length, "sample"));
  return {
    title: name,
    speaker,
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
    about: recording && ["In ", recordingLink(recording.id, recording.name)],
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
    lead: playButton(track, "the voice that is searched for"),
    detail: timeline(track),
  };
}

async function ofRegion(recording, query, { signal, onSelect }) {
  const region = regionIn(query, recording.seconds);
  const [track, peaks] = [recordingTrack(recording), await peaksOfRecording(recording.id, signal)];
  async function sample(used) {
    // When the search used a voice that is in the archive, it answers with exactly that voice's talk.
    const talk = ({ channel, segments }) => JSON.stringify([channel, segments]);
    const stored = recording.voices.find((voice) => talk(voice) === talk(used));
    if (stored) return { query: { voice: stored.id } };
    const { start, end } = partHolding(used, region);
    const part = { start, end: Math.min(end, start + LONGEST_QUERY), channel: used.channel };
    return { body: await excerpt(recording.id, part), query: { title: "A part of a recording" } };
  }
  const { start, end, query_voice } = query;
  return {
    title: `A voice from ${clock(region.start)} to ${clock(region.end)}`,
    about: ["In ", recordingLink(recording.id, recording.name)],
    lead: badge("wave"),
    detail: selector({ track, peaks, region: { ...region }, playable: recording.has_audio }, query, onSelect),
    request: { query: { recording: recording.id, start, end, query_voice } },
    trackOf: (voice) => recordingTrack(recording, voice),
    sample,
  };
}

/** `page` has the `signal`, and `onSelect(region)` for a subject with a waveform. */
export async function subjectOf(query, page) {
  const recording = (id) => id && api.get(path`recordings/${id}`, { signal: page.signal });
  if (clips.has(query.clip)) return ofClip(clips.get(query.clip), query, page);
  if (query.speaker) return ofSpeaker(query.speaker, page.signal);
  if (query.voice) return ofVoice(query.voice, await recording(query.in));
  if (query.recording) return ofRegion(await recording(query.recording), query, page);
  return null;
}
