import { h } from "../lib/dom.js";
import { clock, exactClock, parseClock } from "../lib/format.js";
import { field } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { player } from "./player.js";
import { turnsOf } from "./tracks.js";

const DEFAULT_SECONDS = 30;

/** Asks which part of a track to save as a WAV file, offering the turn that is playing, or else the first. */
export function saveExcerpt(track) {
  const position = player.track?.key === track.key ? player.position : 0;
  const turn = turnsOf(track.segments).find(({ end }) => end + 0.1 > position);
  const offered = turn ?? { start: position, end: Math.min(track.seconds, position + DEFAULT_SECONDS) };
  const inputs = [offered.start, offered.end].map((time) =>
    h("input", { value: exactClock(time), required: true }),
  );
  return ask({
    title: "Save an excerpt",
    text: `A WAV file of this part of “${track.title}”.`,
    fields: h(".fields", null, field("From", inputs[0]), field("To", inputs[1])),
    action: "Save",
    submit() {
      const [start, end] = inputs.map(({ value }) => parseClock(value));
      if (start === null || end === null) throw new Error(`Write times like ${clock(offered.end)}.`);
      if (end <= start) throw new Error("The end must come after the start.");
      return track.save({ start, end });
    },
  });
}
