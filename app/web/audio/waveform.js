// A waveform on which a region is chosen: by dragging, with the arrow keys on its edges, or by typing times.

import { fill, h } from "../lib/dom.js";
import { clock, exactClock, parseClock } from "../lib/format.js";
import { button, field, iconButton } from "../parts/controls.js";
import { player } from "./player.js";
import { blocks, drawing, playhead, shareOf, timeAt } from "./timeline.js";

const BARS = 250;
const SHORTEST = 0.5;
const DRAG_PIXELS = 5;
const KEY_STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

function bars(peaks, seconds, view) {
  const indexAt = (bar) =>
    Math.floor(((view.start + ((view.end - view.start) * bar) / BARS) / seconds) * peaks.length);
  const outline = Array.from({ length: BARS }, (_, bar) => {
    const covered = peaks.slice(indexAt(bar), Math.max(indexAt(bar) + 1, indexAt(bar + 1)));
    const height = 2 + 88 * Math.max(0, ...covered);
    return `M${4 * bar + 0.6} ${50 - height / 2}h2.8v${height}h-2.8z`;
  });
  return drawing(outline.join(""), "bars");
}

/** The region that an address names, kept inside the audio. */
export function regionIn({ start, end }, seconds) {
  const region = { start: Math.max(0, Number(start) || 0), end: Math.min(seconds, Number(end) || seconds) };
  return region.start < region.end ? region : { start: 0, end: seconds };
}

/**
 * `actions(chosen)` gives the buttons beside the times; `chosen()` is the region, or null for all of it.
 * `onSelect({start, end})` follows each change that the user has finished, with nulls for all of it.
 */
export function waveform({ track, peaks, damage = [], region: initial, playable = true, ...hooks }) {
  const { onView, onSelect, actions } = hooks;
  const whole = { start: 0, end: track.seconds };
  let [region, view] = [{ ...(initial ?? whole) }, whole];
  const isPart = () => region.start > 0 || region.end < whole.end;
  const chosen = () => (isPart() ? { ...region } : null);
  const selected = () => onSelect(chosen() ?? { start: null, end: null });

  function moveEdge(edge, time) {
    const [low, high] = edge === "start" ? [0, region.end - SHORTEST] : [region.start + SHORTEST, whole.end];
    region[edge] = Math.max(0, Math.min(high, Math.max(low, Math.round(100 * time) / 100)));
    showRegion();
  }

  function edgeControls(edge, label) {
    const handle = h(".handle", {
      role: "slider",
      tabindex: 0,
      "data-edge": edge,
      "aria-label": `Selection ${edge}`,
      "aria-valuemin": 0,
      "aria-valuemax": whole.end,
      onkeyup: ({ key }) => Object.hasOwn(KEY_STEPS, key) && selected(),
      onkeydown(event) {
        if (!Object.hasOwn(KEY_STEPS, event.key)) return;
        event.preventDefault();
        moveEdge(edge, region[edge] + KEY_STEPS[event.key] * (event.shiftKey ? 10 : 1));
      },
    });
    const input = h("input.time", {
      onchange: () => typeEdge(edge, parseClock(input.value) ?? region[edge]),
    });
    return { edge, handle, input, field: field(label, input) };
  }

  function typeEdge(edge, time) {
    if (edge === "start" && time >= region.end) region.end = whole.end;
    moveEdge(edge, time);
    selected();
  }

  const edges = [edgeControls("start", "From"), edgeControls("end", "To")];
  const [picture, shade, axis] = [h(".picture"), h(".region"), h(".axis")];
  const surface = h(
    ".surface",
    { onpointerdown: drag },
    picture,
    shade,
    edges.map(({ handle }) => handle),
  );
  const zoomIn = iconButton("zoom", "Zoom in on the selection", () => showView({ ...region }));
  const reset = iconButton("whole", "Show and select everything", selectAll);
  const listen =
    playable && button("Play", () => player.play(track, region.start, region.end), { icon: "play" });

  const isResting = (edge) => (edge === "start" ? region.start <= view.start : region.end >= view.end);

  function drag(down) {
    if (down.button) return;
    // An edge that rests at an end of the picture is not grabbed: a drag from there starts a selection.
    const { edge } = down.target.dataset;
    const grabbed = edge && !isResting(edge);
    const pressed = edge ? view[edge] : timeAt(down, surface, view);
    const anchor = grabbed ? region[edge === "start" ? "end" : "start"] : pressed;
    let moved = false;
    surface.setPointerCapture(down.pointerId);
    surface.onpointermove = (event) => {
      moved ||= Math.abs(event.clientX - down.clientX) > DRAG_PIXELS;
      if (!moved) return;
      const time = timeAt(event, surface, view);
      region = { ...whole };
      moveEdge("start", Math.min(anchor, time));
      moveEdge("end", Math.max(anchor, time));
    };
    surface.onpointerup = () => moved || grabbed || !playable || player.play(track, anchor);
    surface.onlostpointercapture = () => {
      surface.onpointermove = surface.onpointerup = null;
      if (moved) selected();
    };
  }

  function selectAll() {
    region = { ...whole };
    showView(whole);
    selected();
  }

  function showRegion() {
    const percent = (time) => 100 * Math.max(0, Math.min(1, shareOf(time, view)));
    for (const { edge, handle, input } of edges) {
      handle.style.left = `${percent(region[edge])}%`;
      handle.classList.toggle("resting", isResting(edge));
      handle.setAttribute("aria-valuenow", region[edge]);
      handle.setAttribute("aria-valuetext", (input.value = exactClock(region[edge])));
    }
    shade.style.inset = `0 ${100 - percent(region.end)}% 0 ${percent(region.start)}%`;
    shade.hidden = !isPart();
    zoomIn.disabled = !isPart() || (region.start === view.start && region.end === view.end);
    reset.disabled = !isPart() && view === whole;
  }

  function showView(wanted) {
    view = wanted;
    fill(picture, blocks(damage, view, "damage"), bars(peaks, whole.end, view), playhead(track, view));
    fill(
      axis,
      [0, 1, 2, 3, 4].map((step) =>
        h("span", null, clock(view.start + (step * (view.end - view.start)) / 4)),
      ),
    );
    showRegion();
    onView?.(view);
  }

  showView(whole);
  const tools = h(
    ".toolbar",
    null,
    edges.map((edge) => edge.field),
    zoomIn,
    reset,
    listen,
    actions(chosen),
  );
  return h(".waveform", null, h(".scale", null, surface, axis), tools);
}
