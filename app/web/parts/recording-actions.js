// Editing, erasing and retrying a recording. Each gives a true value if it was done.

import { player } from "../audio/player.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, isoDate } from "../lib/format.js";
import { lastSampleWarning } from "../lib/speakers.js";
import { status } from "../lib/status.js";
import { checkedDate, dateInput, field } from "./controls.js";
import { ask } from "./dialog.js";
import { entriesOf, labelEditor, valuesByKey } from "./metadata.js";
import { notice } from "./states.js";
import { toast } from "./toasts.js";

/** An id that its owner chose can be used again after an erasure, for other audio. */
async function stillThere({ id, created_at }) {
  const latest = await api.get(path`recordings/${id}`);
  if (latest.created_at !== created_at)
    throw new Error("This recording was erased, and another has taken its place. Reload the page.");
  return latest;
}

/** It sends only what the user changed, so that it undoes nobody else's work. */
export async function editRecording(shown) {
  const recording = await stillThere(shown);
  const entries = entriesOf(recording.metadata);
  const name = h("input", { value: recording.name, required: true, maxlength: 1024 });
  const date = dateInput(isoDate(recording));
  const [shownName, shownDate, labels] = [name.value, date.value, labelEditor(entries)];
  function changes() {
    const [before, after] = [entries, labels.entries()].map(valuesByKey);
    const differs = (key) => JSON.stringify(before.get(key)) !== JSON.stringify(after.get(key));
    const changed = [...before.keys(), ...after.keys()].filter(differs);
    if (!name.value.trim()) throw new Error("Type a name.");
    return {
      name: name.value === shownName ? undefined : name.value.trim(),
      recorded_at: date.value === shownDate ? undefined : checkedDate(date),
      metadata: Object.fromEntries(changed.map((key) => [key, after.get(key) ?? null])),
    };
  }
  return ask({
    title: "Edit the recording",
    fields: [field("Name", name), field("Recorded on", date), labels.element],
    action: "Save",
    async submit() {
      const json = changes();
      await stillThere(recording);
      return api.patch(path`recordings/${recording.id}`, { json });
    },
  });
}

export async function eraseRecording(shown) {
  const { id, name, path: inPlace, duplicates, voices } = await stillThere(shown);
  const named = [...new Set(voices.map(({ speaker }) => speaker).filter(Boolean))];
  const isLost = ({ recording_id }) => recording_id === id;
  const losses = await Promise.all(named.map((speaker) => lastSampleWarning(speaker, isLost)));
  const audio = inPlace ? "The file itself stays where it is." : "So is the uploaded audio.";
  const others = count(duplicates.length, "other recording");
  const left = duplicates.length ? ` The same sound stays in the archive as ${others}.` : "";
  return ask({
    title: "Erase this recording?",
    text: `The voice prints and labels of “${name}” are erased for good. ${audio}${left}`,
    fields: losses.filter(Boolean).map((text) => notice(text, "warning")),
    action: "Erase",
    danger: true,
    async submit() {
      await stillThere(shown);
      await api.delete(path`recordings/${id}`);
      if (player.track?.source === id) player.close();
      toast("The recording is erased.");
      await status.refresh();
    },
  });
}

/** Without an id, retries all that failed. */
export async function retry(id) {
  const { recordings } = await api.post("retries", { query: { recording: id } });
  if (recordings) toast(`${count(recordings, "recording")} queued again.`);
  else toast("Nothing could be queued: the audio is gone. Upload it again.", { warning: true });
  await status.refresh();
  return recordings;
}
