// Asks for a speaker's name, new or known.

import { fill, h } from "../lib/dom.js";
import { searchLink } from "../lib/routes.js";
import { enrol, knownSpelling, suggestions } from "../lib/speakers.js";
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
    if (input.isConnected) fill(list, (await suggestions(input.value, signal)).map(option));
  });
  const typing = { list: list.id, autocomplete: "off", onfocus: suggest, oninput: suggest };
  const input = h("input", { required: true, maxlength: 200, ...typing, ...attributes });
  return [input, list];
}

/** `submit(name, isKnown)` does the work. */
export function askName({ value, more, submit, ...wording }) {
  const [input, list] = nameInput({ value });
  const answer = ask({
    ...wording,
    fields: [field("Name", input), list, more],
    async submit() {
      const known = await knownSpelling(input.value);
      return submit(known ?? checkedName(input.value), known !== undefined);
    },
  });
  input.select();
  return answer;
}

export function announce({ speaker: { name }, warnings }) {
  const extra = h("a", { href: searchLink({ speaker: name }) }, "Find them everywhere");
  toast(`Saved as ${name}.`, { extra });
  for (const warning of warnings) toast(warning, { warning: true });
  return name;
}

export async function confirmVoice(name, voice) {
  return announce(await enrol(name, { query: { voice } }));
}

/** Gives the name that the voice got, or nothing. */
export function nameVoice(voice, value) {
  return askName({
    title: "Who is this?",
    text: "Type a new name or pick a known one. Each voice that you confirm makes the search for that name better.",
    action: "Save",
    value,
    submit: (name) => confirmVoice(name, voice),
  });
}
