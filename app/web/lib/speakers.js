// What several pages do with named speakers.

import { api, path } from "./api.js";

export async function allSpeakers(signal) {
  const speakers = [];
  let cursor = null;
  do {
    const page = await api.get("speakers", { query: { cursor, limit: 1000 }, signal });
    speakers.push(...page.speakers);
    cursor = page.next;
  } while (cursor);
  return speakers.sort((one, other) => one.name.localeCompare(other.name));
}

export const speakerNames = async (signal) => (await allSpeakers(signal)).map(({ name }) => name);

/** The known name that differs from what was typed only in case, so that "Host" does not join "host". */
export function knownSpelling(typed, names) {
  const name = typed.trim();
  if (names.includes(name)) return name;
  return names.find((known) => known.toLowerCase() === name.toLowerCase());
}

/** `sample` is {query: {voice}}, or {body: audio, query: {start, end, channel}}. */
export const enrol = (name, sample) => api.post(path`speakers/${name}/samples`, sample);

export const reject = (name, voice) => api.post(path`speakers/${name}/rejections`, { query: { voice } });

export const takeBack = (name, sampleId) => api.delete(path`speakers/${name}/samples/${sampleId}`);
