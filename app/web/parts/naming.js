// Asks for a speaker's name, new or known.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { searchLink } from "../lib/routes.js";
import { enrol, knownSpeaker, lastSampleWarning, suggestions } from "../lib/speakers.js";
import { afterTyping, field } from "./controls.js";
import { ask } from "./dialog.js";
import { toast } from "./toasts.js";

export function checkedName(typed) {
  const name = typed.trim();
  if (!name) throw new Error("Type a name.");
  if (/\/|^\.\.?$/.test(name)) throw new Error("A name cannot hold a slash, or be only dots.");
  return name;
}

let lists = 0;

/** A text input that suggests known names, and the list that must stand beside it. */
export function nameInput(attributes) {
  const list = h("datalist", { id: `names-${++lists}` });
  const option = (value) => h("option", { value });
  const suggest = afterTyping(async (signal) => {
    fill(list, (await suggestions(input.value, signal)).map(option));
  });
  const typing = { list: list.id, autocomplete: "off", onfocus: suggest, oninput: suggest };
  const input = h("input", { required: true, maxlength: 200, ...typing, ...attributes });
  return [input, list];
}

/** `submit(speaker, dialog)` does the work. A speaker who is new has a name and no id. */
export function askName({ value, more, submit, ...wording }) {
  const [input, list] = nameInput({ value });
  const answer = ask({
    ...wording,
    fields: [field("Name", input), list, more],
    async submit(dialog) {
      const speaker = (await knownSpeaker(input.value)) ?? { name: checkedName(input.value) };
      dialog.cancelled.throwIfAborted();
      return submit(speaker, dialog);
    },
  });
  input.select();
  return answer;
}

export function confirmAdding({ id, name, samples }, { confirm }) {
  if (id)
    confirm(
      `${name} is known already, from ${count(samples.length, "sample")}. If this is someone else, choose another name.`,
      `Add to ${name}`,
    );
}

/** Enrols one voice, or several in one step, and gives the name. */
export async function confirmVoice(speaker, voice) {
  const { warnings } = await enrol(speaker, { query: { voice } });
  const extra = h("a", { href: searchLink({ speaker: speaker.name }) }, "Find them everywhere");
  toast(`${speaker.id ? "Added to" : "Saved as"} ${speaker.name}.`, { extra });
  for (const warning of warnings) toast(warning, { warning: true });
  return speaker.name;
}

/** What follows for the speaker `owner` if they lose a voice. */
export const lossOf = (voice, owner) =>
  owner ? lastSampleWarning(owner, ({ voice_id }) => voice_id === voice) : "";

/** Gives the name that the voice got, or nothing. `owner` is the name that it has now. */
export function nameVoice(voice, { owner, suggestion }) {
  return askName({
    title: "Who is this?",
    text: "Type a new name or pick a known one. Each voice that you confirm makes the search for that name better.",
    action: "Save",
    value: suggestion,
    async submit(speaker, { confirm }) {
      if (speaker.name !== owner) confirm(await lossOf(voice, owner), "Save anyway");
      return confirmVoice(speaker, voice);
    },
  });
}
