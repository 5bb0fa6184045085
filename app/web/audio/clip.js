// Looks into a file that was chosen for a search. The server draws and plays what the browser cannot decode.

import { api } from "../lib/api.js";
import { bufferTrack, decode, PEAKS, RATE } from "./tracks.js";

const MODEL_MAGIC = "voxseek speaker model";
const LONGEST_DECODED = 20 * 60;
const SURELY_SHORT_BYTES = 2 ** 21;
const COPIED_BYTES = 2 ** 27;
const PEAK_SAMPLES = RATE / 50;

function declaredSeconds(file) {
  const audio = new Audio(URL.createObjectURL(file));
  audio.preload = "metadata";
  return new Promise((resolve) => (audio.onloadedmetadata = audio.onerror = resolve)).then(() => {
    URL.revokeObjectURL(audio.src);
    return audio.duration;
  });
}

function peaksOf(buffer) {
  const peaks = new Float32Array(Math.ceil(buffer.length / PEAK_SAMPLES));
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    const samples = buffer.getChannelData(channel);
    for (let at = 0; at < samples.length; at++) {
      const step = Math.floor(at / PEAK_SAMPLES);
      peaks[step] = Math.max(peaks[step], Math.abs(samples[at]));
    }
  }
  const loudest = peaks.reduce((most, peak) => Math.max(most, peak), 0) || 1;
  return peaks.map((peak) => peak / loudest);
}

async function inBrowser(file, key) {
  const isShort = file.size < SURELY_SHORT_BYTES || (await declaredSeconds(file)) <= LONGEST_DECODED;
  const buffer = isShort && (await decode(file).catch(() => null));
  return buffer && { track: bufferTrack(key, file.name, buffer), peaks: peaksOf(buffer) };
}

async function onServer(file, key, signal) {
  const { seconds, peaks } = await api.post("clips/waveform", {
    body: file,
    query: { name: file.name, count: PEAKS },
    signal,
  });
  const load = async (start, end, signal) =>
    decode(
      await api.post("clips/audio", {
        body: file,
        query: { name: file.name, start, end },
        signal,
        as: "blob",
      }),
    );
  return { track: { key, source: key, title: file.name, seconds, segments: [], load }, peaks };
}

/** A copy in memory, which outlives a rename on disk, unless the file is very large. */
export const detached = async (file) =>
  file.size > COPIED_BYTES ? file : new File([await file.arrayBuffer()], file.name);

/** Gives {isModel} or {track, peaks}, or else nothing for a file that the search will refuse with the cause. */
export async function openClip(file, key, signal) {
  if ((await file.slice(0, MODEL_MAGIC.length).text()) === MODEL_MAGIC) return { isModel: true };
  try {
    return (await inBrowser(file, key)) || (await onServer(file, key, signal));
  } catch (error) {
    if ([413, 422].includes(error.status)) return {};
    throw error;
  }
}
