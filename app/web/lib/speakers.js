// What several pages do with named speakers.

import { api, path } from "./api.js";

const SUGGESTIONS = 20;

/** A page of the speakers whose names hold `part`. */
export const speakersNamed = (part, paging, signal) =>
  api.get("speakers", { query: { name: part.trim() || null, ...paging }, signal });

export async function suggestions(part, signal) {
  const { speakers } = await speakersNamed(part, { limit: SUGGESTIONS }, signal);
  return speakers.map(({ name }) => name).sort(new Intl.Collator().compare);
}

/** The known name that differs from what was typed only in case, so that "Host" does not join "host". */
export async function knownSpelling(typed) {
  const wanted = typed.trim().normalize();
  let [cursor, alike] = [null, undefined];
  do {
    const page = await speakersNamed(wanted, { cursor, limit: 1000 });
    const names = page.speakers.map(({ name }) => name);
    if (names.includes(wanted)) return wanted;
    alike ??= names.find((name) => name.toLowerCase() === wanted.toLowerCase());
    cursor = wanted && page.next;
  } while (cursor);
  return alike;
}

/** `sample` is {query: {voice}}, or {body: audio, query: {start, end, channel}}. */
export const enrol = (name, sample) => api.post(path`speakers/${name}/samples`, sample);

export const reject = (name, voice) => api.post(path`speakers/${name}/rejections`, { query: { voice } });

export const takeBack = (name, sampleId) => api.delete(path`speakers/${name}/samples/${sampleId}`);
