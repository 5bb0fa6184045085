// Renaming, merging and forgetting a speaker. Each leaves for the page that is right afterwards.

import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { download } from "../lib/download.js";
import { go, link } from "../lib/routes.js";
import { field } from "./controls.js";
import { ask } from "./dialog.js";
import { askName, checkedName } from "./naming.js";
import { toast } from "./toasts.js";

export async function renameSpeaker(name) {
  const input = h("input", { value: name, required: true, maxlength: 200 });
  const renamed = await ask({
    title: "Rename the speaker",
    fields: field("Name", input),
    action: "Rename",
    submit: () => api.patch(path`speakers/${name}`, { name: checkedName(input.value) }),
  });
  if (renamed) location.replace(link("speaker", renamed.name));
}

export async function mergeSpeaker(name) {
  const merged = await askName({
    title: "Merge into another speaker",
    text: `All that is known of ${name} moves to the speaker whom you pick, and the name ${name} goes. This cannot be undone.`,
    action: "Merge",
    submit(into, isKnown) {
      if (!isKnown) throw new Error(`Nobody is named “${into}”. Pick a known speaker.`);
      return api.post(path`speakers/${name}/merge`, { query: { into } });
    },
  });
  if (merged) location.replace(link("speaker", merged.name));
}

export async function forgetSpeaker(name) {
  const forgotten = await ask({
    title: "Forget this speaker?",
    text: `The name ${name} is erased for good, with their enrolled clips and alerts. The recordings stay.`,
    action: "Forget",
    danger: true,
    submit: () => api.delete(path`speakers/${name}`),
  });
  if (!forgotten) return;
  toast("The speaker is forgotten.");
  go(link("speakers"));
}

export async function downloadModel(name) {
  download(await api.blob(path`speakers/${name}/model`), name, "voxseek");
}
