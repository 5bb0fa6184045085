import { api, path } from "../lib/api.js";
import { asCsv } from "../lib/csv.js";
import { h } from "../lib/dom.js";
import { download } from "../lib/download.js";
import { moment } from "../lib/format.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { reworded } from "../lib/wording.js";
import { button, iconButton } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { growingList } from "../parts/more.js";
import { recordingLink } from "../parts/place.js";
import { eraseRecording, retry } from "../parts/recording-actions.js";
import { empty, facts, heading } from "../parts/states.js";

const FAILED = { status: "failed", newest_first: true };

/** Gives a function that loads the next page of a listing as {items, more}. */
function pager(route, query, signal) {
  let cursor = null;
  return async () => {
    const page = await api.get(route, { query: { ...query, cursor }, signal });
    cursor = page.next;
    return { items: page[route], more: cursor !== null };
  };
}

async function everything(route, query) {
  const [nextPage, all] = [pager(route, { ...query, limit: 1000 }), []];
  for (let more = true; more;) {
    const page = await nextPage();
    all.push(...page.items);
    more = page.more;
  }
  return all;
}

async function exportFailures() {
  const [failed, refused] = await Promise.all([everything("recordings", FAILED), everything("refusals")]);
  const rows = [
    ...failed.map((one) => ["failed", one.name, one.path, one.error, one.created_at]),
    ...refused.map((one) => ["refused", one.name, one.path, one.cause, one.time]),
  ];
  download(asCsv(["state", "name", "path", "cause", "time"], rows), "failed files", "csv");
}

const failureRow = (name, about, cause, actions) =>
  h(
    "li.row",
    null,
    h(".grow", null, name, about, h("p.remark", null, reworded(cause))),
    session.mayWrite && h(".toolbar", null, actions),
  );

function failedRow(recording, reload) {
  const { id, name } = recording;
  const about = facts(`Added ${moment(recording.created_at)}`, recording.path);
  return failureRow(recordingLink(id, name), about, recording.error, [
    button("Retry", () => retry(id).then(reload), { icon: "retry" }),
    iconButton("erase", `Erase ${name}`, async () => (await eraseRecording(recording)) && reload()),
  ]);
}

function refusalRow(refusal, reload) {
  const about = facts(`${refusal.path ? "Found" : "Uploaded"} ${moment(refusal.time)}`, refusal.path);
  const dismiss = () => api.delete(path`refusals/${refusal.id}`).finally(reload);
  const dismissal = button("Dismiss", dismiss, { "aria-label": `Dismiss ${refusal.name}` });
  return failureRow(h("span.name", null, refusal.name), about, refusal.cause, dismissal);
}

const dismissAll = () =>
  ask({
    title: "Dismiss all refused files?",
    text: "They leave this list for good, with any that were refused just now. Export it first if you need it.",
    action: "Dismiss all",
    danger: true,
    submit: () => api.delete("refusals"),
  });

/** A titled list, or nothing if it is empty. */
async function section(title, action, nextItems, row) {
  async function nextPage() {
    const { items, more } = await nextItems();
    return { rows: items.map(row), more };
  }
  const first = await nextPage();
  if (!first.rows.length) return null;
  const head = h(".toolbar.spread", null, h("h2", null, title), session.mayWrite && action);
  return h(
    "section.stack",
    { "aria-label": title },
    head,
    growingList("ul.card.rows", first, nextPage, title),
  );
}

export async function failedPage({ signal, reload }) {
  const counts = () => `${status.count("failed")} ${status.latest?.refusals}`;
  await status.refresh();
  const shown = counts();
  const sections = await Promise.all([
    section(
      "Recordings that could not be indexed",
      button("Retry all", () => retry().then(reload), { icon: "retry", kind: "primary" }),
      pager("recordings", FAILED, signal),
      (recording) => failedRow(recording, reload),
    ),
    section(
      "Files that were refused",
      button("Dismiss all", async () => (await dismissAll()) && reload()),
      pager("refusals", {}, signal),
      (refusal) => refusalRow(refusal, reload),
    ),
  ]);
  status.addEventListener("change", () => counts() === shown || reload(), { signal });
  const any = sections.some(Boolean);
  return [
    heading(
      "Failed",
      "No search finds these.",
      any && button("Export CSV", exportFailures, { icon: "download" }),
    ),
    any
      ? sections
      : empty(
          "check",
          "Nothing has failed",
          "A file that cannot be read or indexed is listed here with the cause.",
        ),
  ];
}
