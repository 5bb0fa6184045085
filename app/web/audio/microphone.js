import { h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { ask } from "../parts/dialog.js";
import { player } from "./player.js";

const LONGEST_SECONDS = 120;
// The filters that help a call change the voice.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const REFUSALS = {
  NotAllowedError: "The browser does not let this page use the microphone. Allow it in the site's settings.",
  NotFoundError: "No microphone was found.",
};

async function openMicrophone() {
  if (!navigator.mediaDevices)
    throw new Error("Browsers offer the microphone only over HTTPS or on localhost.");
  player.close();
  if (navigator.audioSession) navigator.audioSession.type = "auto";
  return navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }).catch((error) => {
    throw new Error(REFUSALS[error.name] ?? `The microphone cannot be used: ${error.message}`);
  });
}

/** Records until the user stops it. Gives a file, or nothing if they cancel. */
export async function recordClip(action) {
  const address = location.href;
  const stream = await openMicrophone();
  const release = () => stream.getTracks().forEach((track) => track.stop());
  if (location.href !== address) return release(); // The user left while the browser asked for permission.
  const [recorder, context, started] = [new MediaRecorder(stream), new AudioContext(), performance.now()];
  const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  const analyser = context.createMediaStreamSource(stream).connect(context.createAnalyser());
  const samples = new Float32Array(analyser.fftSize);
  const [time, level] = [h("time", null, clock(0)), h("progress", { value: 0, "aria-label": "Loudness" })];

  const ticker = setInterval(() => {
    const seconds = (performance.now() - started) / 1000;
    analyser.getFloatTimeDomainData(samples);
    level.value = Math.sqrt(Math.max(...samples.map(Math.abs)));
    time.textContent = clock(seconds);
    if (seconds >= LONGEST_SECONDS) time.closest("form").requestSubmit();
  }, 100);
  recorder.start();
  const wanted = await ask({
    title: "Recording",
    text: "Let one person talk for ten seconds or more.",
    fields: h(".recorder", null, time, level),
    action,
    submit: () => true,
  });
  clearInterval(ticker);
  recorder.stop();
  release();
  context.close();
  return wanted && new File([await recorded], "Microphone");
}
