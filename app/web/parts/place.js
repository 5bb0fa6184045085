import { playButton, timeline } from "../audio/timeline.js";
import { placeTrack } from "../audio/tracks.js";
import { h } from "../lib/dom.js";
import { clock, dateOf, length } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { facts } from "./states.js";

const FOLDERS_SHOWN = 2;

export const recordingLink = (id, name) => h("a.name", { href: link("recording", id) }, name || "Untitled");

/** The last folders of a file indexed in place, which tell 2023/0531.mp3 from 2024/0531.mp3. */
export function folderOf({ path }) {
  const folders = path?.split(/[\\/]/).slice(1, -1);
  return folders?.length > 0 && h("span", { title: path }, `In ${folders.slice(-FOLDERS_SHOWN).join("/")}`);
}

/** One line for a voice in a recording, to play and to open. */
export function placeRow(place, ...extras) {
  const track = placeTrack(place);
  const about = facts(
    dateOf(place),
    `${length(place.seconds)} from ${clock(place.segments[0].start)}`,
    folderOf(place),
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
