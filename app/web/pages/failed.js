import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { button, iconButton } from "../parts/controls.js";
import { growingList } from "../parts/more.js";
import { recordingLink } from "../parts/place.js";
import { eraseRecording, retry } from "../parts/recording-actions.js";
import { empty, facts, heading } from "../parts/states.js";

export async function failedPage({ signal, reload }) {
  function failedRow(recording) {
    const about = facts(`Added ${moment(recording.created_at)}`, recording.path);
    const actions = [
      button("Retry", () => retry(recording.id).then(reload), { icon: "retry" }),
      iconButton(
        "erase",
        `Erase ${recording.name}`,
        async () => (await eraseRecording(recording)) && reload(),
      ),
    ];
    return h(
      "li.row",
      null,
      h(
        ".grow",
        null,
        recordingLink(recording.id, recording.name),
        about,
        h("p.remark", null, recording.error),
      ),
      session.mayWrite && h(".toolbar", null, actions),
    );
  }

  let cursor = null;
  async function nextPage() {
    const page = await api.get("recordings", {
      query: { status: "failed", newest_first: true, cursor },
      signal,
    });
    cursor = page.next;
    return { rows: page.recordings.map(failedRow), more: cursor !== null };
  }

  await status.refresh();
  const [failed, first] = [status.count("failed"), await nextPage()];
  status.addEventListener("change", () => status.count("failed") === failed || reload(), { signal });
  const retryAll =
    session.mayWrite &&
    first.rows.length > 0 &&
    button("Retry all", () => retry().then(reload), { icon: "retry", kind: "primary" });
  return [
    heading("Failed recordings", "These could not be indexed, so no search finds them.", retryAll),
    first.rows.length
      ? growingList("ul.card.rows", first, nextPage)
      : empty(
          "check",
          "Nothing has failed",
          "A recording that cannot be indexed is listed here with the cause. A file that cannot even be opened never becomes one: its upload, or the report of “voxseek index”, says why.",
        ),
  ];
}
