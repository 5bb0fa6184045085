// Renaming, merging and forgetting a speaker. Each leaves for the page that is right afterwards.

import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { download } from "../lib/download.js";
import { count } from "../lib/format.js";
import { go, link } from "../lib/routes.js";
import { confirmAll, forget, merge, renamed, speakerNamed, update } from "../lib/speakers.js";
import { field } from "./controls.js";
import { ask } from "./dialog.js";
import { askName, checkedName } from "./naming.js";
import { toast } from "./toasts.js";

function leaveFor(successor, { name }) {
  if (!successor) return;
  renamed.set(name, successor.name).delete(successor.name);
  history.replaceState(null, "", link("speaker", successor.name));
  go(location.hash);
}

export async function renameSpeaker(speaker) {
  const input = h("input", { value: speaker.name, required: true, maxlength: 200 });
  const result = await ask({
    title: "Rename the speaker",
    fields: field("Name", input),
    action: "Rename",
    submit: () => update(speaker, { name: checkedName(input.value) }),
  });
  leaveFor(result, speaker);
}

export async function confirmMatches(speaker) {
  const confirmed = await ask({
    title: `Confirm all matches of ${speaker.name}?`,
    text: "Every voice for which the name is suggested becomes a sample. Review the doubtful ones first.",
    action: "Confirm",
    submit: () => confirmAll(speaker),
  });
  if (confirmed) toast(`Confirmed ${count(confirmed.voices, "voice")} as ${speaker.name}.`);
  return confirmed;
}

/** If either of two speakers is ignored, the merged one is. */
function ignoringWarning(source, target) {
  const [ignored, other] = source.ignored ? [source, target] : [target, source];
  return (
    source.ignored !== target.ignored &&
    `${ignored.name} is ignored, so after the merge the voices of ${other.name} stay out of searches too.`
  );
}

export async function mergeSpeaker(speaker) {
  const { name } = speaker;
  const result = await askName({
    title: "Merge into another speaker",
    text: `All that is known of ${name} moves to the speaker whom you pick, and the name ${name} goes. This cannot be undone.`,
    action: "Merge",
    async submit(into, { confirm }) {
      if (!into.id) throw new Error(`Nobody is named “${into.name}”. Pick a known speaker.`);
      confirm(ignoringWarning(await speakerNamed(name), into), "Merge anyway");
      return merge(speaker, into.name);
    },
  });
  leaveFor(result, speaker);
}

export async function forgetSpeaker(speaker) {
  const forgotten = await ask({
    title: "Forget this speaker?",
    text: `The name ${speaker.name} is erased for good, with their enrolled clips and alerts. The recordings stay.`,
    action: "Forget",
    danger: true,
    submit: () => forget(speaker),
  });
  if (!forgotten) return;
  toast("The speaker is forgotten.");
  location.replace(link("speakers"));
}

export async function downloadModel(name) {
  download(await api.blob(path`speakers/${name}/model`), name, "voxseek");
}
