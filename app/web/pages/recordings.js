import { api, connection } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, dateOf, length, number } from "../lib/format.js";
import { amend, go, link } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { reworded } from "../lib/wording.js";
import { editAll } from "../parts/bulk-edit.js";
import { afterTyping, button, linkButton, select } from "../parts/controls.js";
import { allTurnsButton } from "../parts/exports.js";
import { filterControls, filterParameters, isFiltered, undatedNotice } from "../parts/filters.js";
import { labelChips } from "../parts/metadata.js";
import { folderOf, recordingLink } from "../parts/place.js";
import { empty, facts, heading } from "../parts/states.js";
import { report } from "../parts/toasts.js";
import { uploadPanel } from "../parts/upload-panel.js";
import { speakerChip, suggestedChip } from "../parts/verdict.js";

const PAGE = 50;
const CHIPS_SHOWN = 3;
const STATES = {
  ready: "Ready",
  queued: "Waiting",
  indexing: "Indexing",
  failed: "Failed",
  offline: "Offline",
};

function recordingRow(recording, linkFor) {
  const { id, name, voices, notices } = recording;
  const isReady = recording.status === "ready";
  const state = isReady && recording.offline ? "offline" : recording.status;
  const about = facts(
    dateOf(recording),
    recording.seconds && length(recording.seconds),
    isReady && count(voices.length, "voice"),
    folderOf(recording),
  );
  const names = (field) => new Set(voices.map((voice) => voice[field]).filter(Boolean));
  const confirmed = names("speaker");
  const suggested = [...names("suggested")].filter((speaker) => !confirmed.has(speaker));
  const speakers = [...[...confirmed].map(speakerChip), ...suggested.map(suggestedChip)].slice(0, CHIPS_SHOWN);
  const remark = recording.error ?? notices[0];
  return h(
    "li.row",
    null,
    h(
      ".grow",
      null,
      recordingLink(id, name),
      h(".toolbar", null, about, labelChips(recording.metadata, linkFor, CHIPS_SHOWN)),
      remark && h("p.remark", null, reworded(remark)),
    ),
    speakers.length > 0 && h(".toolbar.aside", null, speakers),
    state === "ready" && recording.refining
      ? h("span.state.indexing", { title: "It can be searched. Its voices may still change." }, "Refining")
      : h(`span.state.${state}`, null, STATES[state]),
  );
}

function nothing(query) {
  if (isFiltered(query) || query.name || query.status || query.cursor)
    return empty("filter", "No recording passes the filters", "", linkButton("Show all", link("recordings")));
  const advice = session.mayWrite
    ? "Drop files above. Each can be searched as soon as it is indexed."
    : "Your key can search, but cannot add any.";
  return empty("wave", "No recordings yet", advice);
}

export async function recordingsPage({ query, signal }) {
  const at = (changed) => link("recordings", null, { ...changed, cursor: null });
  const [summary, listing] = [h("div"), h(".stack")];
  const selection = () => ({
    ...filterParameters(query),
    name: query.name,
    ...(query.status === "offline" ? { offline: true } : { status: query.status }),
  });
  const editButton = button("Edit all found", async () => (await editAll(selection())) && draw());
  const exportButton = allTurnsButton(filterParameters(query));
  let shown;

  async function draw() {
    const asked = { ...selection(), cursor: query.cursor, limit: PAGE, newest_first: true };
    const page = await api.get("recordings", { query: asked, signal });
    if (asked.name !== query.name) return; // The user has typed on.
    editButton.hidden = !(page.recordings.length && (isFiltered(query) || query.name || query.status));
    exportButton.hidden = Boolean(!page.recordings.length || query.name || query.status);
    const totals = [
      count(status.count("ready"), "recording"),
      length(3600 * (status.latest?.audio_hours ?? 0)),
    ];
    fill(
      summary,
      facts(
        status.count("ready") > 0 && totals,
        status.pending > 0 && `${count(status.pending, "more", "more")} to index`,
        status.refining > 0 && `${number(status.refining)} being refined`,
      ),
    );
    if (shown === JSON.stringify([page, query])) return;
    shown = JSON.stringify([page, query]);
    const focused = listing.contains(document.activeElement) && document.activeElement.href;
    const older = page.next && linkButton("Older", link("recordings", null, { ...query, cursor: page.next }));
    fill(
      listing,
      undatedNotice(page.undated),
      page.recordings.length
        ? h(
            "ul.card.rows",
            { "aria-label": "Recordings" },
            page.recordings.map((one) => recordingRow(one, (label) => at({ ...query, ...label }))),
          )
        : nothing(query),
      h(
        ".toolbar.end",
        { onclick: ({ target }) => target.href && scrollTo(0, 0) },
        query.cursor && linkButton("Newest", at(query)),
        older,
      ),
    );
    if (focused)
      [...listing.querySelectorAll("a")].find(({ href }) => href === focused)?.focus({ preventScroll: true });
  }

  await status.refresh();
  await draw();
  const redraw = () => draw().catch((error) => error.unreachable || report(error));
  status.addEventListener("change", redraw, { signal });
  connection.addEventListener("back", redraw, { signal });
  const states = select([["", "Any state"], ...Object.entries(STATES)], query.status, {
    id: "state",
    "aria-label": "State",
    onchange: ({ target }) => go(at({ ...query, status: target.value || null })),
  });
  const finder = h("input", {
    id: "finder",
    type: "search",
    value: query.name,
    placeholder: "Find by name",
    "aria-label": "Find by name",
    maxlength: 1024,
    oninput: afterTyping(() => {
      amend(query, { name: finder.value.trim() || null, cursor: null });
      return draw();
    }),
  });
  return [
    heading("Recordings", summary),
    session.mayWrite && uploadPanel(signal),
    h(
      ".toolbar",
      null,
      finder,
      states,
      filterControls(query, (changed) => go(at(changed))),
      session.mayWrite && editButton,
      exportButton,
    ),
    listing,
  ];
}
