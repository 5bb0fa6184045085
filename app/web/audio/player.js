// The one player. It queues windows of a track back to back on the audio clock, so that they join with no gap.

import { RATE, turnsOf } from "./tracks.js";

const FIRST_WINDOW = 10;
const WINDOW = 30;
const SHORTEST = 0.05;
const BREAK_BETWEEN_TURNS = 0.4;

/** The stretches to load. A voice's track leaves out what lies between its turns, and ends with the last. */
function* windowsOf(track, from, until) {
  const turns = turnsOf(track.segments).filter(({ end }) => end > from + SHORTEST);
  const stretches = turns.length ? turns : [{ end: until }];
  let window = FIRST_WINDOW;
  for (const [at, stretch] of stretches.entries()) {
    const stop = Math.min(stretch.end, until);
    let [start, pause] = at ? [stretch.start, BREAK_BETWEEN_TURNS] : [from, 0];
    while (stop - start > SHORTEST) {
      const end = Math.min(stop, start + window);
      yield { start, end, pause };
      [start, window, pause] = [end, WINDOW, 0];
    }
  }
}

class Player extends EventTarget {
  track = null;
  playing = false;
  #context;
  #run = null;
  #pieces = [];
  #from = 0;
  #ticker;

  /** Seconds into the track. */
  get position() {
    const now = this.#context?.currentTime;
    const piece = this.#pieces.findLast(({ at }) => at <= now);
    return piece ? piece.start + Math.min(now - piece.at, piece.seconds) : this.#from;
  }

  get #end() {
    return this.track.segments.at(-1)?.end ?? this.track.seconds;
  }

  get waiting() {
    return this.playing && !this.#pieces.some(({ at, seconds }) => this.#context.currentTime < at + seconds);
  }

  play(track, from = 0, until = track.seconds) {
    this.#run?.abort();
    this.#context ??= new AudioContext({ sampleRate: RATE });
    // Without this, the silent switch of an iPhone mutes Web Audio.
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    const { signal } = (this.#run = new AbortController());
    this.track = track;
    this.#from = Math.max(0, Math.min(from, until - 2 * SHORTEST));
    this.#pieces = [];
    this.#setPlaying(true);
    this.#stream(track, until, signal).then(
      () => signal.aborted || this.#finish(),
      (error) => {
        if (signal.aborted) return;
        this.close();
        this.dispatchEvent(new ErrorEvent("error", { error }));
      },
    );
  }

  toggle() {
    if (this.#run) this.#setPlaying(!this.playing);
    else this.play(this.track, this.position < this.#end - 1 ? this.position : this.#from);
  }

  close() {
    this.track = null;
    this.#finish();
  }

  #finish() {
    this.#run?.abort();
    this.#run = null;
    this.#setPlaying(false);
  }

  #setPlaying(playing) {
    const changed = () => this.dispatchEvent(new Event("change"));
    this.playing = playing;
    this.#context?.[playing ? "resume" : "suspend"]();
    clearInterval(this.#ticker);
    if (playing) this.#ticker = setInterval(changed, 100);
    changed();
  }

  async #stream(track, until, signal) {
    let [tail, sounding] = [0, null];
    for (const { start, end, pause } of windowsOf(track, this.#from, until)) {
      const buffer = await track.load(start, end, signal);
      signal.throwIfAborted();
      const at = Math.max(tail + pause, this.#context.currentTime + SHORTEST);
      this.#pieces = [...this.#pieces.slice(-1), { at, start, seconds: buffer.duration }];
      const queued = this.#sound(buffer, at, signal);
      await sounding; // Stay one window ahead.
      [tail, sounding] = [at + buffer.duration, queued];
    }
    await sounding;
  }

  #sound(buffer, at, signal) {
    const node = new AudioBufferSourceNode(this.#context, { buffer });
    const stop = () => node.stop();
    node.connect(this.#context.destination);
    node.start(at);
    signal.addEventListener("abort", stop);
    return new Promise((resolve) => (node.onended = resolve)).then(() =>
      signal.removeEventListener("abort", stop),
    );
  }
}

export const player = new Player();

const followers = new WeakMap();

/** Runs `update` now, and whenever the player moves while the element is in the page. */
export function follow(element, update) {
  element.classList.add("follows");
  followers.set(element, update);
  update();
  return element;
}

player.addEventListener("change", () => {
  for (const element of document.querySelectorAll(".follows")) followers.get(element)();
});
