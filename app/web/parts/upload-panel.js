// Takes files for the archive, and shows how they are getting on.

import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { uploads } from "../lib/uploads.js";
import { button } from "./controls.js";
import { dropZone, filePicker } from "./drop-zone.js";
import { asParameters, labelEditor } from "./metadata.js";
import { unfoldingList } from "./more.js";
import { toast } from "./toasts.js";

const WORDS = {
  ready: "indexed",
  indexing: "indexing",
  sending: "uploading",
  waiting: "waiting",
  refused: "refused",
  unsent: "not sent",
};

const sendingRow = ({ name, sent, note }) =>
  h(
    "li",
    null,
    icon("upload"),
    h("span.name", null, name),
    note ? h("span.muted", null, note) : h("progress", { value: sent, "aria-label": name }),
  );

const remarkRow = ({ name, state, note }) =>
  h(
    `li.${state}`,
    null,
    icon(state === "ready" ? "info" : "warning"),
    h("span.name", null, name),
    h("span.muted", null, note),
  );

function progressCard(signal) {
  const [summary, bar] = [h("strong.grow", { role: "status" }), h("progress", { "aria-label": "All files" })];
  const [active, remarks] = [h("ul.uploads"), h(".stack")];
  const stop = button("Stop uploading", () => uploads.stop(), { kind: "quiet" });
  const resume = button("Send the rest", () => uploads.resume(), { icon: "upload" });
  const clear = button("Clear", () => uploads.clear(), { kind: "quiet" });
  const card = h(
    "section.card.padded.stack",
    { "aria-label": "Uploads" },
    h(".toolbar", null, summary, stop, resume, clear),
    bar,
    active,
    remarks,
  );
  let remarksShown = 0;

  function draw() {
    const tallies = Object.entries(WORDS).map(([state, word]) => [uploads.having(state).length, word]);
    const parts = tallies.filter(([files]) => files).map(([files, word]) => `${number(files)} ${word}`);
    const text = `${count(uploads.all.length, "file")}: ${parts.join(", ")}`;
    if (summary.textContent !== text) summary.textContent = text;
    const ended = uploads.having("ready", "refused", "unsent");
    const remarked = ended.filter(({ note }) => note);
    card.hidden = !uploads.all.length;
    stop.hidden = !uploads.underWay.length;
    resume.hidden = !uploads.having("unsent").length;
    bar.hidden = ended.length === uploads.all.length;
    clear.hidden = !bar.hidden;
    bar.value = (ended.length + uploads.having("indexing").length / 2) / (uploads.all.length || 1);
    fill(active, uploads.having("sending").map(sendingRow));
    if (remarked.length !== remarksShown)
      fill(remarks, remarked.length > 0 && unfoldingList("ul.uploads", remarked, remarkRow, 20));
    remarksShown = remarked.length;
  }

  uploads.addEventListener("change", draw, { signal });
  draw();
  return card;
}

// Made once, so that the labels last as long as the tab does.
const labels = labelEditor();
const labelling = h("details", null, h("summary", null, "Label the next uploads"), labels.element);

export function uploadPanel(signal) {
  labelling.open ||= [...labelling.querySelectorAll("input")].some(({ value }) => value);
  function receive(files) {
    if (files.length) uploads.add(files, asParameters(labels.entries()));
    else toast("That folder holds no files.", { warning: true });
  }
  const zone = dropZone(
    "Drop files or a folder here",
    "Audio or video, in any common format.",
    receive,
    filePicker("Choose files", receive, { multiple: true, kind: "primary" }),
    filePicker("Choose a folder", receive, { folder: true, icon: "folder" }),
  );
  return [h(".stack.tight", null, zone, labelling), progressCard(signal)];
}
