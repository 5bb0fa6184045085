// CSV that is safe to open in a spreadsheet.

const COLUMNS =
  "rank name recording_id voice_id channel start end score expected_false match speaker recorded_at path";
const BYTE_ORDER_MARK = "\ufeff"; // Excel reads UTF-8 only after one.

function cell(value) {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet would run such a cell as a formula.
  const text = /^ *[=+\-@\t\r\n]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

export function asCsv(header, rows) {
  const lines = [header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  return new Blob([BYTE_ORDER_MARK, ...lines], { type: "text/csv" });
}

/** One row a segment, in the columns that `voxseek search` writes. Each rank is a list of hits. */
export function hitsAsCsv(ranks) {
  const places = ranks.flatMap((hits, position) =>
    hits.flatMap((hit) => [hit, ...hit.airings].map((place) => ({ rank: position + 1, hit, place }))),
  );
  const keys = [...new Set(places.flatMap(({ place }) => Object.keys(place.metadata)))].sort();
  const rows = places.flatMap(({ rank, hit, place }) => {
    const metadata = new Map(Object.entries(place.metadata));
    const where = [rank, place.name, place.recording_id, place.voice_id, place.channel];
    const verdict = [hit.score, Number(hit.expected_false.toPrecision(3)), hit.match];
    const about = [place.speaker, place.recorded_at, place.path, ...keys.map((key) => metadata.get(key))];
    return place.segments.map(({ start, end }) => [...where, start, end, ...verdict, ...about]);
  });
  return asCsv([...COLUMNS.split(" "), ...keys.map((key) => `meta.${key}`)], rows);
}
