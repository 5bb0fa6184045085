import { recordingTrack } from "../audio/tracks.js";
import { waveform } from "../audio/waveform.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, day, length, moment } from "../lib/format.js";
import { go, link, searchLink } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { button } from "../parts/controls.js";
import { lanes } from "../parts/lanes.js";
import { labelChips } from "../parts/metadata.js";
import { editRecording, eraseRecording, retry } from "../parts/recording-actions.js";
import { backLink, empty, facts, heading, loading, notice } from "../parts/states.js";
import { report } from "../parts/toasts.js";

const PEAKS = 30_000; // Enough to zoom in on a minute of a two-hour recording.

async function audioCard(recording, signal) {
  const { peaks } = await api.get(path`recordings/${recording.id}/waveform`, {
    query: { count: PEAKS },
    signal,
  });
  const [track, voices] = [recordingTrack(recording), lanes(recording)];
  const hasVoices = recording.voices.length > 0;
  const actions = (chosen) => [
    hasVoices &&
      button("Search the selection", () => go(searchLink({ recording: recording.id, ...chosen() })), {
        icon: "search",
        kind: "primary",
      }),
    recording.has_audio &&
      button("Save as WAV", () => track.save(chosen() ?? { start: 0, end: track.seconds }), {
        icon: "download",
      }),
  ];
  const wave = waveform({
    track,
    peaks,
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

function whileIndexing(recording, signal, reload) {
  async function check() {
    const latest = await api.get(path`recordings/${recording.id}`, { signal });
    if (latest.status !== recording.status) reload();
  }
  const timer = setInterval(() => document.querySelector("dialog") ?? check().catch(stop), 1500);
  function stop(error) {
    clearInterval(timer);
    report(error);
  }
  signal.addEventListener("abort", () => clearInterval(timer));
  status.refresh();
  return loading(
    recording.status === "queued" ? "Waiting for its turn to be indexed…" : "Finding the voices…",
  );
}

function content(recording, signal, reload) {
  if (recording.status === "ready") return audioCard(recording, signal);
  if (recording.status !== "failed") return whileIndexing(recording, signal, reload);
  const again =
    session.mayWrite && button("Retry", () => retry(recording.id).then(reload), { icon: "retry" });
  return empty("warning", "It could not be indexed", recording.error, again);
}

export async function recordingPage({ id, signal, reload }) {
  const recording = await api.get(path`recordings/${id}`, { signal });
  const about = facts(
    recording.recorded_at && `Recorded ${day(recording.recorded_at)}`,
    recording.seconds && length(recording.seconds),
    recording.channels > 1 && count(recording.channels, "channel"),
    `Added ${moment(recording.created_at)}`,
    recording.path,
  );
  const actions = session.mayWrite && [
    button("Edit", async () => (await editRecording(recording)) && reload(), { icon: "edit", id: "edit" }),
    button("Erase", async () => (await eraseRecording(recording)) && go(link("recordings")), {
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
      h(".toolbar", null, about, labelChips(recording.metadata)),
      actions,
    ),
    warnings.filter(Boolean).map((text) => notice(text, "warning")),
    await content(recording, signal, reload),
  ];
}
