import { h } from "./dom.js";

const LONGEST_STEM = 80;

/** Saves a blob. Only letters, digits and plain punctuation of the name reach the file system. */
export function download(blob, name, extension) {
  const plain = name.replace(/[^\p{L}\p{M}\p{N}_()-]+/gu, " ").trim();
  const stem = [...plain].slice(0, LONGEST_STEM).join("") || "voxseek";
  const href = URL.createObjectURL(blob);
  h("a", { href, download: `${stem}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
