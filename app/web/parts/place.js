import { playButton, timeline } from "../audio/timeline.js";
import { placeTrack } from "../audio/tracks.js";
import { h } from "../lib/dom.js";
import { clock, day, length } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { facts } from "./states.js";

export const recordingLink = (id, name) => h("a.name", { href: link("recording", id) }, name || "Untitled");

/** One line for a voice in a recording, to play and to open. */
export function placeRow(place, ...extras) {
  const track = placeTrack(place);
  const about = facts(
    place.recorded_at && day(place.recorded_at),
    `${length(place.seconds)} from ${clock(place.segments[0].start)}`,
  );
  return h(
    "li.row",
    null,
    playButton(track),
    h(".grow", null, recordingLink(place.recording_id, place.name), about),
    timeline(track),
    extras,
  );
}
