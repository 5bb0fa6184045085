// A track is audio that the player can load piece by piece: {key, title, seconds, segments, load}.

import { api, path } from "../lib/api.js";
import { download } from "../lib/download.js";
import { clock } from "../lib/format.js";
import { link } from "../lib/routes.js";

export const RATE = 16000;
export const PEAKS = 30_000; // Enough to zoom in on a minute of a two-hour recording.
const PAUSE_IN_A_TURN = 2;

/** A voice's segments with the short pauses between them closed. */
export function turnsOf(segments) {
  const turns = [];
  for (const { start, end } of segments) {
    if (start - turns.at(-1)?.end <= PAUSE_IN_A_TURN) turns.at(-1).end = Math.max(end, turns.at(-1).end);
    else turns.push({ start, end });
  }
  return turns;
}

export async function peaksOfRecording(id, signal) {
  return (await api.get(path`recordings/${id}/waveform`, { query: { count: PEAKS }, signal })).peaks;
}

export async function decode(blob) {
  return new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer());
}

export function excerpt(recordingId, part, signal) {
  return api.blob(path`recordings/${recordingId}/audio`, { query: part, signal });
}

/** An audio element cannot send the key, so a recording is fetched in windows. */
export function recordingTrack({ id, name, seconds }, voice) {
  const channel = voice?.channel;
  const segments = voice?.segments ?? [];
  return {
    key: `${id}/${channel}/${segments[0]?.start}/${segments.at(-1)?.end}`,
    source: id,
    title: name,
    href: link("recording", id),
    seconds,
    segments,
    load: async (start, end, signal) => decode(await excerpt(id, { start, end, channel }, signal)),
    async save({ start, end }) {
      const stem = [...name.replace(/\.\w{2,4}$/, "")].slice(-50).join("");
      const times = [start, end].map((time) => clock(time).replaceAll(":", "-")).join(" to ");
      download(await excerpt(id, { start, end, channel }), `${stem} ${times}`, "wav");
    },
  };
}

/** For a hit, an airing, an alert or a sample: anything with a recording and the talk in it. */
export function placeTrack(place) {
  return recordingTrack(
    { id: place.recording_id, name: place.name, seconds: place.recording_seconds },
    place,
  );
}

/** An enrolled clip is short, so it is fetched whole, when it is first played. */
export function sampleTrack(speaker, { id, name, recording_seconds: seconds }) {
  const key = `sample ${id}`;
  let buffer;
  async function load(start, end, signal) {
    buffer ??= await decode(await api.blob(path`speakers/${speaker}/samples/${id}/audio`, { signal }));
    return bufferTrack(key, name, buffer).load(start, end);
  }
  return { key, source: key, title: name, seconds, segments: [], load };
}

export function bufferTrack(key, title, buffer) {
  function load(start, end) {
    const [from, to] = [start, end].map((time) => Math.round(time * RATE));
    const piece = new AudioBuffer({ length: to - from, sampleRate: RATE });
    const mixed = piece.getChannelData(0);
    for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
      buffer
        .getChannelData(channel)
        .subarray(from, to)
        .forEach((sample, at) => (mixed[at] += sample / buffer.numberOfChannels));
    }
    return piece;
  }
  return { key, source: key, title, seconds: buffer.duration, segments: [], load };
}
