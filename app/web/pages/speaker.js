import { recordClip } from "../audio/microphone.js";
import { playButton } from "../audio/timeline.js";
import { sampleTrack } from "../audio/tracks.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, length } from "../lib/format.js";
import { link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { takeBack } from "../lib/speakers.js";
import { button, checkbox, iconButton, linkButton, select } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { dropZone, filePicker } from "../parts/drop-zone.js";
import { enrolClips } from "../parts/enrolling.js";
import { unfoldingList } from "../parts/more.js";
import { placeRow } from "../parts/place.js";
import { downloadModel, forgetSpeaker, mergeSpeaker, renameSpeaker } from "../parts/speaker-actions.js";
import { backLink, facts, heading, notice } from "../parts/states.js";
import { report, toast } from "../parts/toasts.js";

const TOLERANCES = [
  [0, "Do not watch"],
  [0.03, "Strict: a false alarm a month"],
  [0.14, "Balanced: a false alarm a week"],
  [1, "Eager: a false alarm a day"],
];

function settings({ name, watch, ignored }, reload) {
  const save = (change) =>
    api
      .patch(path`speakers/${name}`, change)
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

function sampleList(name, samples, reload) {
  function sampleRow(sample) {
    const remove = () => takeBack(name, sample.id);
    const erase = () =>
      ask({
        title: "Erase this clip?",
        text: "The enrolled clip is erased for good.",
        action: "Erase",
        danger: true,
        submit: remove,
      });
    const action = sample.recording_id ? remove : erase;
    const removal =
      session.mayWrite &&
      iconButton("close", `Remove ${sample.name}`, async () => (await action()) && reload());
    if (sample.recording_id)
      return placeRow(sample, !sample.voice_id && h("span.chip", null, "Its audio was replaced"), removal);
    return h(
      "li.row",
      null,
      playButton(sampleTrack(name, sample)),
      h(".grow", null, h("span.name", null, sample.name), facts("Clip", length(sample.seconds))),
      removal,
    );
  }
  return unfoldingList("ul.card.rows", samples, sampleRow);
}

function sampleZone(name, reload) {
  async function add(files) {
    zone.classList.add("busy");
    await enrolClips(name, files).finally(() => zone.classList.remove("busy"));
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
  const speaker = await api.get(path`speakers/${name}`, { signal });
  const { samples, rejections } = speaker;
  const uses = samples.some(({ voice_id }) => voice_id) && [
    linkButton("Find them", searchLink({ speaker: name }), { icon: "search", kind: "primary" }),
    button("Download model", () => downloadModel(name), { icon: "download" }),
  ];
  const changes = session.mayWrite && [
    button("Rename", () => renameSpeaker(name), { icon: "edit" }),
    button("Merge", () => mergeSpeaker(name), { icon: "merge" }),
    button("Forget", () => forgetSpeaker(name), { icon: "erase", kind: "danger" }),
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
      ? sampleList(name, samples, reload)
      : notice("Without a sample, this speaker cannot be searched for, identified or ignored.", "warning"),
    session.mayWrite && sampleZone(name, reload),
    rejections.length > 0 && [h("h2.section", null, "Not them"), sampleList(name, rejections, reload)],
  ];
}
