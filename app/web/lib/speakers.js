// What several pages do with named speakers. A speaker is {name, id}, with no id if they are new.

import { api, path } from "./api.js";

const SUGGESTIONS = 20;

/** The names that this tab gave up, with those that took their place. */
export const renamed = new Map();

export const speakerNamed = (name, signal) => api.get(path`speakers/${name}`, { signal });

/** A page of the speakers whose names hold `part`. */
export const speakersNamed = (part, paging, signal) =>
  api.get("speakers", { query: { name: part.trim() || null, ...paging }, signal });

export async function suggestions(part, signal) {
  const { speakers } = await speakersNamed(part, { limit: SUGGESTIONS }, signal);
  return speakers.map(({ name }) => name).sort(new Intl.Collator().compare);
}

/** The speaker whose name differs from what was typed only in case, so that "Host" does not join "host". */
export async function knownSpeaker(typed) {
  const wanted = typed.trim().normalize();
  let [cursor, alike] = [null, undefined];
  do {
    const { speakers, next } = await speakersNamed(wanted, { cursor, limit: 1000 });
    const exact = speakers.find(({ name }) => name === wanted);
    if (exact) return exact;
    alike ??= speakers.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
    cursor = wanted && next;
  } while (cursor);
  return alike;
}

/** The service refuses the change if the name no longer belongs to the speaker whom the page shows. */
function change(method, { name, id }, route, options) {
  const headers = id ? { "If-Match": `"${id}"` } : {};
  return api[method](path`speakers/${name}` + route, { ...options, headers });
}

/** `sample` is {query: {voice}}, with one voice or several, or {body: audio, query: {start, end, channel}}. */
export const enrol = (speaker, sample) => change("post", speaker, "/samples", sample);

export const reject = (speaker, voice) => change("post", speaker, "/rejections", { query: { voice } });

export const confirmAll = (speaker) => change("post", speaker, "/confirm");

export const takeBack = (speaker, sampleId) => change("delete", speaker, path`/samples/${sampleId}`);

export const update = (speaker, json) => change("patch", speaker, "", { json });

export const merge = (speaker, into) => change("post", speaker, "/merge", { query: { into } });

export const forget = (speaker) => change("delete", speaker, "");

/** What follows if the samples that `isLost` picks are all that a speaker has, or else nothing. */
export async function lastSampleWarning(name, isLost) {
  const { samples = [], watch, ignored } = (await knownSpeaker(name)) ?? {};
  const usable = samples.filter(({ voice_id }) => voice_id);
  if (!usable.length || !usable.every(isLost)) return "";
  const losses = [
    "they cannot be searched for or identified",
    watch > 0 && "no alert can come",
    ignored && "they are no longer kept out of searches",
  ];
  return `${name} has no other sample. Without it, ${new Intl.ListFormat("en").format(losses.filter(Boolean))}.`;
}
