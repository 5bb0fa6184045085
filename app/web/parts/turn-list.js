// A recording's turns in time order, a hundred at a time, with names and words.

import { follow, player } from "../audio/player.js";
import { recordingTrack } from "../audio/tracks.js";
import { api, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clock, count, voiceName } from "../lib/format.js";
import { amend } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { button, iconButton, select } from "./controls.js";
import { COLOURS } from "./lanes.js";
import * as actions from "./turn-actions.js";

const PAGE = 100;

const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

function turnRow(recording, turn, reload) {
  const position = recording.voices.findIndex(({ id }) => id === turn.voice_id);
  const times = `${clock(turn.start)}–${clock(turn.end)}`;
  const play = () => player.play(recordingTrack(recording), turn.start);
  // A click that ends a selection of words is for copying them.
  const onclick = ({ target }) => target.closest("button") || !getSelection().isCollapsed || play();
  const correct = async () => (await actions.giveStretch(recording, turn)) && reload();
  return h(
    `li.colour-${position % COLOURS}`,
    { onclick: recording.has_audio && onclick },
    h(
      "button.turn",
      {
        type: "button",
        disabled: !recording.has_audio,
        "aria-label": `Play from ${clock(turn.start)}`,
        onclick: play,
      },
      times,
    ),
    h(
      "span.who",
      null,
      h("strong", null, voiceName(turn, position)),
      turn.speaker && !turn.confirmed && h("span.muted", null, " (suggested)"),
    ),
    h("span.words", { dir: "auto" }, turn.text),
    session.mayWrite && recording.has_audio && iconButton("edit", `Correct the turn at ${times}`, correct),
  );
}

function tools(recording, turns, reload) {
  const tool = (label, icon, act) =>
    button(label, async () => (await act(recording)) && reload(), { icon, kind: "quiet" });
  return h(
    ".toolbar",
    null,
    recording.has_audio && [
      recording.voices.length > 1 && tool("Join voices…", "merge", actions.joinVoices),
      tool("How many people…", "people", actions.statePeople),
      tool("Reset…", "retry", actions.resetTurns),
      tool("Upload turns…", "upload", actions.uploadTurns),
    ],
    tool("Upload a transcript…", "upload", actions.uploadTranscript),
    turns.some(({ text }) => text) && tool("Erase the transcript…", "erase", actions.eraseTranscript),
  );
}

/** The page and the words sought live in the address, so that a correction comes back to them. */
export async function turnList(recording, query, signal, reload) {
  const found = await api.get(path`recordings/${recording.id}/turns`, { signal });
  recording.corrected = found.corrected; // For the dialogs.
  const [list, pager] = [h("ol.turn-list", { "aria-label": "Turns" }), h(".toolbar")];
  let [shown, searchable] = [[], null];

  function matching() {
    if (!query.find) return found.turns;
    searchable ??= found.turns.map(({ speaker, text }) => folded(`${speaker ?? ""} ${text ?? ""}`));
    const wanted = folded(query.find.trim());
    return found.turns.filter((_, at) => searchable[at].includes(wanted));
  }

  function showPage(page) {
    amend(query, { turns_page: page || null });
    draw();
    pager.querySelector("select").focus({ preventScroll: true });
    card.scrollIntoView();
  }

  function draw() {
    const turns = matching();
    const pages = Array.from({ length: Math.ceil(turns.length / PAGE) }, (_, page) => [
      page,
      `From ${clock(turns[page * PAGE].start)}`,
    ]);
    const page = Math.max(0, Math.min(Math.trunc(query.turns_page) || 0, pages.length - 1));
    shown = turns.slice(page * PAGE, (page + 1) * PAGE);
    fill(
      list,
      shown.map((turn) => turnRow(recording, turn, reload)),
    );
    fill(
      pager,
      query.find && h("span.muted", { role: "status" }, `${count(turns.length, "turn")} found`),
      pages.length > 1 && [
        button("Earlier", () => showPage(page - 1), { disabled: page === 0 }),
        select(pages, page, {
          "aria-label": "Turns from",
          onchange: ({ target }) => showPage(Number(target.value)),
        }),
        button("Later", () => showPage(page + 1), { disabled: page === pages.length - 1 }),
      ],
    );
  }

  function markPlaying() {
    const now = player.track?.source === recording.id ? player.position : -1;
    shown.forEach(({ start, end }, at) =>
      list.children[at].classList.toggle("now", start <= now && now < end),
    );
  }

  const finder = h("input", {
    type: "search",
    value: query.find,
    placeholder: "Find a name or words",
    "aria-label": "Find a name or words",
    oninput({ target }) {
      amend(query, { find: target.value || null, turns_page: null });
      draw();
    },
  });
  draw();
  const card = h(
    "section.card.padded.stack.turn-card",
    null,
    h(
      ".toolbar",
      null,
      h("h2.grow", null, count(found.turns.length, "turn")),
      found.corrected && h("span.state", null, "Corrected by hand"),
      found.turns.some(({ speaker, text }) => speaker || text) || query.find ? finder : null,
    ),
    session.mayWrite && tools(recording, found.turns, reload),
    follow(list, markPlaying),
    pager,
  );
  return card;
}
