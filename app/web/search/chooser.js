// The ways to say whom to look for: a file, the microphone or a name.

import { recordClip } from "../audio/microphone.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { knownSpeaker, suggestions } from "../lib/speakers.js";
import { button, form } from "../parts/controls.js";
import { dropZone, filePicker } from "../parts/drop-zone.js";
import { nameInput } from "../parts/naming.js";
import { toast } from "../parts/toasts.js";
import { searchFor, searchWithClip } from "./subject.js";

function nameForm(query, signal) {
  const [input, list] = nameInput({
    id: "name",
    type: "search",
    placeholder: "A speaker's name",
    "aria-label": "A speaker's name",
  });
  async function submit() {
    const typed = input.value.trim();
    const [known, partly] = await Promise.all([knownSpeaker(typed), suggestions(typed, signal)]);
    const speaker = known?.name ?? (partly.length === 1 && partly[0]);
    if (speaker) searchFor({ speaker }, query);
    else if (partly.length)
      toast(`Several names hold “${typed}”. Pick one from the list.`, { warning: true });
    else toast(`Nobody is named “${typed}” yet. Search with a clip, then name a hit.`, { warning: true });
  }
  return form(
    { class: "by-name", role: "search" },
    submit,
    icon("search"),
    input,
    list,
    h("button.button.primary", null, "Search"),
  );
}

export const clipReceiver = (query) => (files) => {
  if (files.length !== 1)
    throw new Error("Search with one clip at a time. To add files to the archive, go to Recordings.");
  return searchWithClip(files[0].file, query);
};

function clipButtons(query) {
  async function record() {
    const file = await recordClip("Stop and search");
    if (file) await searchWithClip(file, query);
  }
  return [
    filePicker("Choose a clip", clipReceiver(query), { icon: "upload" }),
    button("Record", record, { icon: "microphone" }),
  ];
}

export const chooserBar = (query, signal) =>
  h(".toolbar.chooser", null, nameForm(query, signal), clipButtons(query));

export function chooserCard(query, signal) {
  const hint = "Ten seconds of their talk is a good start. A speaker model works too.";
  const zone = dropZone("Drop a clip of the person here", hint, clipReceiver(query), clipButtons(query));
  return h(".card.padded.stack", null, zone, h(".or", null, "or"), nameForm(query, signal));
}
