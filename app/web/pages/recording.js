import { peaksOfRecording, recordingTrack } from "../audio/tracks.js";
import { regionIn, waveform } from "../audio/waveform.js";
import { api, path, sleep } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, dateOf, length, moment } from "../lib/format.js";
import { amend, go, link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { reworded } from "../lib/wording.js";
import { button } from "../parts/controls.js";
import { turnsButton } from "../parts/exports.js";
import { lanes } from "../parts/lanes.js";
import { labelChips } from "../parts/metadata.js";
import { editRecording, eraseRecording, retry } from "../parts/recording-actions.js";
import { backLink, empty, facts, heading, loading, notice } from "../parts/states.js";
import { giveStretch } from "../parts/turn-actions.js";
import { turnList } from "../parts/turn-list.js";

const POLL_SECONDS = 1.5;

async function audioCard(recording, query, signal, reload) {
  const peaks = await peaksOfRecording(recording.id, signal);
  const [track, voices] = [recordingTrack(recording), lanes(recording)];
  const hasVoices = recording.voices.length > 0;
  async function give(stretch) {
    if (!stretch) throw new Error("Select a stretch of the waveform first.");
    if (await giveStretch(recording, stretch)) reload();
  }
  const actions = (chosen) => [
    hasVoices &&
      button("Search the selection", () => go(searchLink({ recording: recording.id, ...chosen() })), {
        icon: "search",
        kind: "primary",
      }),
    recording.has_audio &&
      session.mayWrite &&
      button("Give it to…", () => give(chosen()), { icon: "person" }),
    recording.has_audio &&
      button("Save as WAV", () => track.save(chosen() ?? { start: 0, end: track.seconds }), {
        icon: "download",
      }),
  ];
  const wave = waveform({
    track,
    peaks,
    region: regionIn(query, recording.seconds),
    onSelect: (region) => amend(query, region),
    damage: recording.damage,
    playable: recording.has_audio,
    onView: voices.showView,
    actions,
  });
  const title = h(
    ".toolbar.ruled",
    null,
    h("h2.grow", null, count(recording.voices.length, "voice")),
    button("Identify the voices", voices.identify, { icon: "people" }),
  );
  return h("section.card.padded.stack", null, wave, hasVoices && [title, voices.element]);
}

/** Shows the page anew when the recording gets further or is erased. It outlasts an outage. */
async function followProgress(recording, signal, reload) {
  const stage = ({ status, refining }) => `${status} ${refining}`;
  status.refresh();
  for (await sleep(POLL_SECONDS); !signal.aborted; await sleep(POLL_SECONDS)) {
    const moved = await api.get(path`recordings/${recording.id}`, { signal }).then(
      (latest) => stage(latest) !== stage(recording),
      (error) => error.status === 404,
    );
    if (moved && !document.querySelector("dialog")) reload();
  }
}

function content(recording, query, signal, reload) {
  if (recording.status === "ready")
    return Promise.all([audioCard, turnList].map((card) => card(recording, query, signal, reload)));
  if (recording.status === "queued") return loading("Waiting for its turn to be indexed…");
  if (recording.status === "indexing") return loading("Finding the voices…");
  const again =
    session.mayWrite && button("Retry", () => retry(recording.id).then(reload), { icon: "retry" });
  return empty("warning", "It could not be indexed", reworded(recording.error), again);
}

export async function recordingPage({ id, query, signal, reload }) {
  const recording = await api.get(path`recordings/${id}`, { signal });
  if (recording.refining || ["queued", "indexing"].includes(recording.status))
    followProgress(recording, signal, reload);
  const about = facts(
    recording.recorded_at && `Recorded ${dateOf(recording)}`,
    recording.seconds && length(recording.seconds),
    recording.channels > 1 && count(recording.channels, "channel"),
    `Added ${moment(recording.created_at)}`,
    recording.path,
  );
  const actions = session.mayWrite && [
    button("Edit", async () => (await editRecording(recording)) && reload(), { icon: "edit", id: "edit" }),
    button("Erase", async () => (await eraseRecording(recording)) && location.replace(link("recordings")), {
      icon: "erase",
      kind: "danger",
    }),
  ];
  const warnings = [
    ...recording.notices,
    recording.status === "ready" && recording.error,
    recording.offline &&
      "The file was out of reach when last looked for. It can be searched, but may not play.",
    !recording.has_audio && "The audio is no longer kept. Its voices can still be searched, but not played.",
  ];
  return [
    backLink("Recordings", link("recordings")),
    heading(
      recording.name || "Untitled",
      h(
        ".toolbar",
        null,
        about,
        labelChips(recording.metadata, (label) => link("recordings", null, label)),
      ),
      recording.voices.length > 0 && turnsButton(recording),
      actions,
    ),
    warnings.filter(Boolean).map((text) => notice(reworded(text), "warning")),
    recording.refining &&
      notice("It can be searched now. Who speaks when is still being refined, so its voices may change."),
    await content(recording, query, signal, reload),
  ];
}
