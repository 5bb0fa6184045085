import { h } from "../lib/dom.js";
import { chosenFiles, droppedFiles } from "../lib/files.js";
import { icon } from "../lib/icons.js";
import { button } from "./controls.js";
import { clearToasts, report, toast } from "./toasts.js";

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

const receivers = new WeakMap();

/** While the element is shown, it gets the files that are dropped anywhere in the window. */
export function acceptDrops(element, receive) {
  element.classList.add("takes-drops");
  receivers.set(element, receive);
  return element;
}

export function routeDrops() {
  const target = () => (document.querySelector("dialog") ?? document).querySelector(".takes-drops");
  const refuse = () =>
    toast("Drop a clip on Search or on a speaker, or files on Recordings.", { warning: true });
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault(); // The file would replace the page, and end its uploads.
      target()?.classList.toggle("over", type === "dragover");
      if (type !== "drop") return;
      clearToasts();
      droppedFiles(event.dataTransfer)
        .then(receivers.get(target()) ?? refuse)
        .catch(report);
    });
  }
}

export function dropZone(title, hint, receive, ...buttons) {
  const words = h("div", null, h("strong", null, title), h("p.muted", null, hint));
  return acceptDrops(h(".drop", null, icon("upload"), words, h(".toolbar", null, buttons)), receive);
}
