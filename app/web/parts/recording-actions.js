// Editing, erasing and retrying a recording. Each gives a true value if it was done.

import { player } from "../audio/player.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { status } from "../lib/status.js";
import { field } from "./controls.js";
import { ask } from "./dialog.js";
import { labelEditor } from "./metadata.js";
import { toast } from "./toasts.js";

export function editRecording(recording) {
  const recordedOn = recording.recorded_at?.slice(0, 10) ?? "";
  const name = h("input", { value: recording.name, required: true });
  const date = h("input", { type: "date", value: recordedOn, max: "9999-12-31" });
  const labels = labelEditor(Object.entries(recording.metadata));
  const removed = Object.keys(recording.metadata).map((key) => [key, null]);
  return ask({
    title: "Edit the recording",
    fields: [field("Name", name), field("Recorded on", date), labels.element],
    action: "Save",
    submit: () =>
      api.patch(path`recordings/${recording.id}`, {
        name: name.value,
        recorded_at: date.value === recordedOn ? undefined : date.value, // Untouched, it keeps its time.
        metadata: Object.fromEntries([...removed, ...labels.entries()]),
      }),
  });
}

export function eraseRecording({ id, name, path: inPlace, duplicates }) {
  const audio = inPlace ? "The file itself stays where it is." : "So is the uploaded audio.";
  const others = count(duplicates.length, "other recording");
  const left = duplicates.length ? ` The same sound stays in the archive as ${others}.` : "";
  return ask({
    title: "Erase this recording?",
    text: `The voice prints and labels of “${name}” are erased for good. ${audio}${left}`,
    action: "Erase",
    danger: true,
    async submit() {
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
