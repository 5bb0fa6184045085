// Asks for a format, and saves the file that the API writes.

import { api, path } from "../lib/api.js";
import { download } from "../lib/download.js";
import { button, field, select } from "./controls.js";
import { ask } from "./dialog.js";

const FORMATS = {
  csv: ["Spreadsheet (CSV)", "csv"],
  clips: ["Audio clips at the source’s quality (ZIP)", "zip"],
  edl: ["Video editors (EDL)", "edl"],
  audacity: ["Audacity labels", "txt"],
  srt: ["Subtitles (SRT)", "srt"],
  vtt: ["Subtitles (WebVTT)", "vtt"],
  eaf: ["ELAN", "eaf"],
  rttm: ["RTTM", "rttm"],
  json: ["JSON", "json"],
};
const FRAME_RATES = ["23.976", "24", "25", "29.97", "29.97df", "30", "48", "50", "59.94", "59.94df", "60"];

/** `fetchFile(query)` gives the blob. */
function exportButton(label, { text, formats, name, fetchFile }) {
  function choose() {
    const rates = FRAME_RATES.map((rate) => [rate, rate.replace("df", " drop-frame")]);
    const rate = select(rates, "25");
    const rateField = Object.assign(field("Frame rate, for files that state none", rate), { hidden: true });
    const options = formats.map((key) => [key, FORMATS[key][0]]);
    const format = select(options, null, { onchange: () => (rateField.hidden = format.value !== "edl") });
    async function submit() {
      const query = { format: format.value, frame_rate: rateField.hidden ? null : rate.value };
      download(await fetchFile(query), name, FORMATS[query.format][1]);
    }
    const fields = [field("Format", format), rateField];
    return ask({ title: label, text, fields, action: "Download", submit });
  }
  return button(label, choose, { icon: "download" });
}

export const turnsButton = ({ id, name }) =>
  exportButton("Export turns", {
    text: "Who speaks when in this recording, with source timecode where the file has it.",
    formats: ["csv", "edl", "audacity", "srt", "vtt", "eaf", "rttm", "json"],
    name: name.replace(/\.[a-z][a-z0-9]{1,3}$/i, ""),
    fetchFile: (query) => api.blob(path`recordings/${id}/turns`, { query }),
  });

export const allTurnsButton = (filter) =>
  exportButton("Export turns", {
    text: "Who speaks when in every recording that passes the filters.",
    formats: ["csv", "edl", "rttm", "json"],
    name: "turns",
    fetchFile: (query) => api.blob("turns", { query: { ...filter, ...query } }),
  });

/** `chosen` holds the API's parameters: `speaker`, a list, and any filters. */
export const appearancesButton = (chosen) =>
  exportButton("Export appearances", {
    text: "Every turn, with confirmed and suggested names. A suggestion is a lead, not proof.",
    formats: ["csv", chosen.speaker.length > 0 && "clips", "edl", "rttm", "json"].filter(Boolean),
    name: ["appearances", ...chosen.speaker].join(" "),
    fetchFile: (query) =>
      query.format === "clips"
        ? api.blob("appearances/clips", { query: chosen })
        : api.blob("appearances", { query: { ...chosen, ...query } }),
  });

export const tableButton = (route, query) =>
  button(
    "CSV",
    async () => download(await api.blob(route, { query: { ...query, format: "csv" } }), route, "csv"),
    { icon: "download", "aria-label": `Save ${route.replace("-", " ")} as CSV` },
  );
