// CSV that is safe to open in a spreadsheet.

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
