// Where a voice talks in a recording, and the buttons that play from there.

import { fill, h, svg } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { follow, player } from "./player.js";
import { turnsOf } from "./tracks.js";

const WIDTH = 1000;
const THINNEST = 3;
const TURNS_SHOWN = 4;

export const shareOf = (time, view) => (time - view.start) / (view.end - view.start);

export function timeAt(event, element, view) {
  const { left, width } = element.getBoundingClientRect();
  return view.start + Math.max(0, Math.min(1, (event.clientX - left) / width)) * (view.end - view.start);
}

export function drawing(outline, kind) {
  const frame = {
    class: kind,
    viewBox: `0 0 ${WIDTH} 100`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return svg("svg", frame, svg("path", { d: outline }));
}

export function blocks(segments, view, kind = "talk") {
  const visible = segments.filter(({ start, end }) => end > view.start && start < view.end);
  const outline = visible.map(({ start, end }) => {
    const [left, right] = [start, end].map((time) => WIDTH * shareOf(time, view));
    return `M${left} 0H${Math.max(right, left + THINNEST)}V100H${left}z`;
  });
  return drawing(outline.join(""), kind);
}

export function playhead(track, view) {
  const line = h(".playhead");
  return follow(line, () => {
    const share = shareOf(player.position, view);
    line.hidden = player.track?.source !== track.source || share < 0 || share > 1;
    line.style.left = `${100 * share}%`;
  });
}

/** A click on talk plays from that moment; a click beside it, from the start of the nearest turn. */
export function timeline(track, { view = { start: 0, end: track.seconds }, playable = true } = {}) {
  const turns = turnsOf(track.segments);
  const strip = h(".timeline", null, blocks(turns, view), playhead(track, view));
  if (!playable) return strip;
  strip.title = "Click to play from here";
  strip.addEventListener("click", (event) => {
    const time = timeAt(event, strip, view);
    const distance = ({ start, end }) => Math.max(0, start - time, time - end);
    const nearest = turns.reduce((best, turn) => (distance(turn) < distance(best) ? turn : best));
    player.play(track, distance(nearest) ? nearest.start : time);
  });
  return strip;
}

export function playButton(track, label = track.title) {
  const start = track.segments[0]?.start ?? 0;
  const isCurrent = () => player.track?.key === track.key;
  const button = h("button.play", {
    type: "button",
    onclick: () => (isCurrent() ? player.toggle() : player.play(track, start)),
  });
  return follow(button, () => showPlaying(button, isCurrent() && player.playing, ` ${label}`));
}

export function showPlaying(button, playing, subject = "") {
  const label = `${playing ? "Pause" : "Play"}${subject}`;
  if (button.getAttribute("aria-label") === label) return;
  button.setAttribute("aria-label", label);
  fill(button, icon(playing ? "pause" : "play"));
}

export function turnButtons(track) {
  const turns = turnsOf(track.segments);
  const turnButton = ({ start, end }) =>
    h(
      "button.turn",
      { type: "button", "aria-label": `Play from ${clock(start)}`, onclick: () => player.play(track, start) },
      `${clock(start)}–${clock(end)}`,
    );
  function showAll() {
    fill(row, turns.map(turnButton)).children[TURNS_SHOWN].focus();
  }
  const more =
    turns.length > TURNS_SHOWN &&
    h("button.turn", { type: "button", onclick: showAll }, `${turns.length - TURNS_SHOWN} more`);
  const row = h(".turns", null, turns.slice(0, TURNS_SHOWN).map(turnButton), more);
  return row;
}
