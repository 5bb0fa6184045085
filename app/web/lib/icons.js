import { svg } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const OUTLINES = {
  back: "M14 6l-6 6 6 6",
  bell: "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 20.5h4",
  chart: "M4 4v16h16M9 16v-5M13.5 16V7M18 16v-3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  edit: "M4 20l1-4.5L16 4.5 19.5 8 8.5 19zM13.5 7l3.5 3.5",
  erase: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  filter: "M4 7h16M7 12h10M10 17h4",
  folder: "M3 6h6l2 2.5h10V19H3z",
  info: `${ring(12, 12, 9)}M12 11v5.5M12 7.5v.1`,
  key: `${ring(8, 15, 4)}M11 12l8-8M16 7l3 3`,
  merge: "M6 4c0 7 6 5 6 11v5M18 4c0 7-6 5-6 11M8.5 17l3.5 3.5 3.5-3.5",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  next: "M6 6l9 6-9 6zM18 6v12",
  pause: "M7 5.5h3v13H7zM14 5.5h3v13h-3z",
  people: `${ring(9, 8, 3.5)}M2.5 20a6.5 6 0 0 1 13 0M16 4.7a3.5 3.5 0 0 1 0 6.6M18.5 14.8a6 6 0 0 1 3 5.2`,
  person: `${ring(12, 8, 4)}M4.5 20.5a7.5 6 0 0 1 15 0`,
  play: "M8 5.5l11 6.5-11 6.5z",
  plus: "M12 5v14M5 12h14",
  previous: "M18 6l-9 6 9 6zM6 6v12",
  retry: "M19.5 13a7.5 7.5 0 1 1-2-6L20 9.5M20 4.5v5h-5",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  upload: "M12 16V5M7.5 9L12 4.5 16.5 9M5 20h14",
  warning: "M12 4l9.5 16h-19zM12 10.5V14M12 17v.1",
  wave: "M4 10v4M8 6.5v11M12 3.5v17M16 8v8M20 10.5v3",
  whole: "M3 5v14M21 5v14M7 12h10M9.5 9l-3 3 3 3M14.5 9l3 3-3 3",
  zoom: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L20 20M8 10.5h5M10.5 8v5`,
};

export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: OUTLINES[name] }));
}
