import { count } from "../lib/format.js";
import { enrol, forget, takeBack } from "../lib/speakers.js";
import { report, toast } from "./toasts.js";

async function undo(speaker, wasNew, samples) {
  if (wasNew && samples.length) await forget(speaker);
  else for (const { id } of samples) await takeBack(speaker, id);
  toast("Cancelled. Nothing was enrolled.");
}

/** Enrols each file that can be, and says what was wrong with the others. Throws if none could be. */
export async function enrolClips(speaker, files, cancelled) {
  const [wasNew, added, remarks] = [!speaker.id, [], []];
  for (const file of files) {
    try {
      // The request is never aborted, since the service might enrol the clip all the same.
      const reply = await enrol(speaker, { body: file, query: { title: file.name } });
      const warnings = reply.added ? reply.warnings : [`It is a sample of ${speaker.name} already.`];
      remarks.push(...warnings.map((warning) => `${file.name}: ${warning}`));
      if (reply.added) added.push(reply.sample);
      speaker = reply.speaker;
    } catch (error) {
      remarks.push(`${file.name}: ${error.message}`);
    }
    if (cancelled?.aborted) {
      await undo(speaker, wasNew, added).catch(report);
      throw cancelled.reason;
    }
  }
  if (!added.length) throw new Error(remarks.join("\n") || "There is no file to enrol.");
  toast(`Enrolled ${count(added.length, "clip")} for ${speaker.name}.`);
  if (remarks.length) toast(remarks.join("\n"), { warning: true });
  return speaker.name;
}
