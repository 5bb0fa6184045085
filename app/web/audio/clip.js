// Looks into a file that was chosen for a search. The server decodes far more formats than a browser does.

import { bufferTrack, decode, RATE } from "./tracks.js";

const MODEL_MAGIC = "voxseek speaker model";
const LONGEST_DRAWN = 20 * 60;
const SURELY_SHORT_BYTES = 2 ** 21;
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

/** Gives {file, isModel}, with a track and peaks when the browser can decode the file in little memory. */
export async function openClip(file, key) {
  const isModel = (await file.slice(0, MODEL_MAGIC.length).text()) === MODEL_MAGIC;
  const drawable =
    !isModel && (file.size < SURELY_SHORT_BYTES || (await declaredSeconds(file)) <= LONGEST_DRAWN);
  const buffer = drawable && (await decode(file).catch(() => null));
  return {
    file,
    isModel,
    ...(buffer && { track: bufferTrack(key, file.name, buffer), peaks: peaksOf(buffer) }),
  };
}
