import { recordClip } from "../audio/microphone.js";
import { playButton } from "../audio/timeline.js";
import { sampleTrack } from "../audio/tracks.js";
import { h } from "../lib/dom.js";
import { count, length } from "../lib/format.js";
import { link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { lastSampleWarning, speakerNamed, takeBack, update } from "../lib/speakers.js";
import { button, checkbox, iconButton, linkButton, select } from "../parts/controls.js";
import { askIf } from "../parts/dialog.js";
import { dropZone, filePicker } from "../parts/drop-zone.js";
import { enrolClips } from "../parts/enrolling.js";
import { appearancesButton } from "../parts/exports.js";
import { unfoldingList } from "../parts/more.js";
import { placeRow } from "../parts/place.js";
import {
  confirmMatches,
  downloadModel,
  forgetSpeaker,
  mergeSpeaker,
  renameSpeaker,
} from "../parts/speaker-actions.js";
import { backLink, facts, heading, notice } from "../parts/states.js";
import { report, toast } from "../parts/toasts.js";

const TOLERANCES = [
  [0, "Do not watch"],
  [0.03, "Strict: a false alarm a month"],
  [0.14, "Balanced: a false alarm a week"],
  [1, "Eager: a false alarm a day"],
];

function settings(speaker, reload) {
  const { name, watch, ignored } = speaker;
  const save = (change) =>
    update(speaker, change)
      .then(() => toast("Saved."), report)
      .then(reload);
  const disabled = !session.mayWrite;
  const custom = TOLERANCES.some(([value]) => value === watch)
    ? []
    : [[watch, `${count(watch, "false alarm")} a day`]];
  const watching = select([...TOLERANCES, ...custom], watch, {
    id: "watch",
    "aria-label": "Watch",
    disabled,
    onchange: () => save({ watch: Number(watching.value) }),
  });
  const ignoring = checkbox("Ignore", {
    id: "ignore",
    checked: ignored,
    disabled,
    onchange: ({ target }) => save({ ignored: target.checked }),
  });
  const setting = (title, about, control) =>
    h("li.row.setting", null, h(".grow", null, h("strong", null, title), h("p.muted", null, about)), control);
  const alerts = h("a", { href: link("alerts", null, { speaker: name }) }, "alert");
  return h(
    "ul.card.rows",
    null,
    setting("Watch for them", ["Get an ", alerts, " when they talk in a new recording."], watching),
    setting(
      "Keep them out of searches",
      "For a host or an announcer who would crowd out the people you want.",
      ignoring,
    ),
  );
}

async function removeSample(speaker, sample) {
  const loss = await lastSampleWarning(speaker.name, ({ id }) => id === sample.id);
  const submit = () => takeBack(speaker, sample.id);
  if (sample.recording_id) return askIf(loss, { title: "Remove the only sample?", action: "Remove", submit });
  const text = `The enrolled clip is erased for good. ${loss}`;
  return askIf(text, { title: "Erase this clip?", action: "Erase", submit });
}

function sampleList(speaker, samples, reload) {
  function sampleRow(sample) {
    const removal =
      session.mayWrite &&
      iconButton(
        "close",
        `Remove ${sample.name}`,
        async () => (await removeSample(speaker, sample)) && reload(),
      );
    if (sample.recording_id)
      return placeRow(sample, !sample.voice_id && h("span.chip", null, "Its audio was replaced"), removal);
    return h(
      "li.row",
      null,
      playButton(sampleTrack(speaker.name, sample)),
      h(".grow", null, h("span.name", null, sample.name), facts("Clip", length(sample.seconds))),
      removal,
    );
  }
  return unfoldingList("ul.card.rows", samples, sampleRow);
}

function sampleZone(speaker, reload) {
  async function add(files) {
    zone.classList.add("busy");
    await enrolClips(speaker, files).finally(() => zone.classList.remove("busy"));
    reload();
  }
  async function record() {
    const file = await recordClip("Stop and enrol");
    if (file) await add([file]);
  }
  const receive = (files) => add(files.map(({ file }) => file));
  const zone = dropZone(
    "Drop more clips here",
    "Samples from other days and microphones help most.",
    receive,
    filePicker("Choose clips", receive, { multiple: true, icon: "upload" }),
    button("Record", record, { icon: "microphone" }),
  );
  return zone;
}

export async function speakerPage({ id: name, signal, reload }) {
  const speaker = await speakerNamed(name, signal);
  const { samples, rejections } = speaker;
  const uses = samples.some(({ voice_id }) => voice_id) && [
    linkButton("Find them", searchLink({ speaker: name }), { icon: "search", kind: "primary" }),
    linkButton("Report", link("reports", null, { speakers: name }), { icon: "chart" }),
    linkButton("Review", link("review", null, { speaker: name }), { icon: "people" }),
    appearancesButton({ speaker: [name] }),
    button("Download model", () => downloadModel(name), { icon: "download" }),
  ];
  const changes = session.mayWrite && [
    uses && button("Confirm all", async () => (await confirmMatches(speaker)) && reload(), { icon: "check" }),
    button("Rename", () => renameSpeaker(speaker), { icon: "edit" }),
    button("Merge", () => mergeSpeaker(speaker), { icon: "merge" }),
    button("Forget", () => forgetSpeaker(speaker), { icon: "erase", kind: "danger" }),
  ];
  return [
    backLink("Speakers", link("speakers")),
    heading(
      name,
      facts(count(samples.length, "sample"), `${length(speaker.seconds)} of talk`),
      uses,
      changes,
    ),
    speaker.watch_lapsed &&
      notice("No alert can come for this speaker: no usable sample is left. Add a clip.", "warning"),
    settings(speaker, reload),
    h("h2.section", null, "Samples"),
    samples.length
      ? sampleList(speaker, samples, reload)
      : notice("Without a sample, this speaker cannot be searched for, identified or ignored.", "warning"),
    session.mayWrite && sampleZone(speaker, reload),
    rejections.length > 0 && [h("h2.section", null, "Not them"), sampleList(speaker, rejections, reload)],
  ];
}
