import { h } from "../lib/dom.js";
import { chosenFiles, droppedFiles } from "../lib/files.js";
import { icon } from "../lib/icons.js";
import { button } from "./controls.js";
import { report } from "./toasts.js";

/** A button that opens the file dialog. `receive` gets a list of {file, name}. */
export function filePicker(label, receive, { multiple, folder, ...look } = {}) {
  async function onchange() {
    const files = chosenFiles(input);
    input.value = "";
    try {
      await receive(files);
    } catch (error) {
      report(error);
    }
  }
  const input = h("input", { type: "file", hidden: true, multiple, webkitdirectory: folder, onchange });
  return [button(label, () => input.click(), look), input];
}

export function acceptDrops(element, receive) {
  element.addEventListener("dragover", () => element.classList.add("over"));
  element.addEventListener("dragleave", () => element.classList.remove("over"));
  element.addEventListener("drop", ({ dataTransfer }) => {
    element.classList.remove("over");
    if (dataTransfer.types.includes("Files")) droppedFiles(dataTransfer).then(receive).catch(report);
  });
  return element;
}

export function dropZone(title, hint, receive, ...buttons) {
  const words = h("div", null, h("strong", null, title), h("p.muted", null, hint));
  return acceptDrops(h(".drop", null, icon("upload"), words, h(".toolbar", null, buttons)), receive);
}
