import { count } from "../lib/format.js";
import { enrol } from "../lib/speakers.js";
import { toast } from "./toasts.js";

/** Enrols each file that can be, and says what was wrong with the others. Throws if none could be. */
export async function enrolClips(name, files) {
  const remarks = [];
  let enrolled = 0;
  for (const file of files) {
    try {
      const { warnings } = await enrol(name, { body: file, query: { title: file.name } });
      remarks.push(...warnings.map((warning) => `${file.name}: ${warning}`));
      enrolled++;
    } catch (error) {
      remarks.push(`${file.name}: ${error.message}`);
    }
  }
  if (!enrolled) throw new Error(remarks.join("\n") || "There is no file to enrol.");
  toast(`Enrolled ${count(enrolled, "clip")} for ${name}.`);
  if (remarks.length) toast(remarks.join("\n"), { warning: true });
  return name;
}
