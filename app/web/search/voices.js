// The voices of a clip or of a part of a recording, of which one click chooses.

import { playButton, timeline } from "../audio/timeline.js";
import { h } from "../lib/dom.js";
import { length } from "../lib/format.js";
import { go, searchLink } from "../lib/routes.js";
import { button } from "../parts/controls.js";
import { COLOURS } from "../parts/lanes.js";

/** `used` is the `query` of a search's reply. */
export function voiceChoices(used, subject, query) {
  if (!(used?.voices > 1)) return null;
  const talk = ({ channel, segments }) => JSON.stringify([channel, segments]);
  function choice(voice, position) {
    const [label, track] = [`Voice ${position + 1}`, subject.trackOf?.(voice, position)];
    const choose = () => go(searchLink({ ...query, query_voice: position }));
    const pressed = {
      "aria-pressed": String(talk(voice) === talk(used)),
      "aria-label": `Search for ${label}`,
    };
    return h(
      `li.colour-${position % COLOURS}`,
      null,
      track && playButton(track, label),
      button([label, h("span.muted", null, length(voice.seconds))], choose, pressed),
      track && timeline(track),
    );
  }
  const title = `${used.voices} voices talk here. Choose whom to search for.`;
  return h("section.choices", null, h("p.muted", null, title), h("ol", null, used.all_voices.map(choice)));
}
