// The player's controls, at the foot of every page.

import { fill, h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { iconButton } from "../parts/controls.js";
import { report } from "../parts/toasts.js";
import { saveExcerpt } from "./excerpt.js";
import { player } from "./player.js";
import { blocks, showPlaying } from "./timeline.js";
import { turnsOf } from "./tracks.js";

const SKIP = 10;

/** Where the arrows lead: to a turn of the voice, or nowhere. A track of no voice moves by seconds. */
function skipTarget(direction) {
  const { track, position } = player;
  const starts = turnsOf(track.segments).map(({ start }) => start);
  if (!starts.length) return position + direction * SKIP;
  if (direction > 0) return starts.find((start) => start > position + 0.1);
  return starts.findLast((start) => start < position - 2) ?? starts[0];
}

const skip = (direction) => player.play(player.track, skipTarget(direction));

function cueOf({ track, position }) {
  const turns = turnsOf(track.segments);
  const at = turns.findIndex(({ start, end }) => position > start - 0.1 && position < end + 0.1);
  return at >= 0 ? ` · Turn ${at + 1} of ${turns.length}` : turns.length ? " · Not this voice" : "";
}

export function mountPlayerBar(bar) {
  const toggle = h("button.play", { type: "button", onclick: () => player.toggle() });
  const [title, time, total, talk, save] = [
    h(".title"),
    h("time.position"),
    h("span"),
    h(".timeline"),
    h("span"),
  ];
  const [next, cue] = [iconButton("next", "Next turn", () => skip(1)), h("span.cue")];
  let [shown, dragging] = [null, false];
  const slider = h("input", {
    type: "range",
    "aria-label": "Position",
    oninput: () => (dragging = true),
    onchange() {
      dragging = false;
      player.play(player.track, slider.valueAsNumber);
    },
  });
  bar.append(
    h(
      ".transport",
      null,
      iconButton("previous", "Previous turn", () => skip(-1)),
      toggle,
      next,
    ),
    h(".playing", null, title, h(".clock", null, time, total, cue)),
    h(".seek", null, talk, slider),
    h(
      ".tools",
      null,
      save,
      iconButton("close", "Close the player", () => player.close()),
    ),
  );

  function showTrack(track) {
    fill(title, track.href ? h("a", { href: track.href }, track.title) : track.title);
    fill(total, ` / ${clock(track.seconds)}`);
    fill(talk, blocks(turnsOf(track.segments), { start: 0, end: track.seconds }));
    fill(save, track.save && iconButton("download", "Save an excerpt", () => saveExcerpt(track)));
    slider.max = Math.ceil(track.seconds);
  }

  player.addEventListener("error", ({ error }) => report(error));
  player.addEventListener("change", () => {
    bar.hidden = !player.track;
    if (!player.track) return;
    if (shown !== player.track) showTrack((shown = player.track));
    if (!dragging) slider.value = player.position;
    time.textContent = clock(dragging ? slider.valueAsNumber : player.position);
    slider.setAttribute("aria-valuetext", time.textContent);
    next.disabled = skipTarget(1) === undefined;
    cue.textContent = cueOf(player);
    toggle.classList.toggle("busy", player.waiting);
    showPlaying(toggle, player.playing);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== " " || !player.track || event.target.closest("button, input, select, summary, dialog"))
      return;
    event.preventDefault();
    player.toggle();
  });
}
