import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { currentRoute, link } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { button } from "./controls.js";

const SECTIONS = [
  { label: "Search", symbol: "search", pages: ["search"] },
  { label: "Recordings", symbol: "wave", pages: ["recordings", "recording"], tally: () => status.pending },
  { label: "Speakers", symbol: "people", pages: ["speakers", "speaker", "regulars"] },
  { label: "Alerts", symbol: "bell", pages: ["alerts"] },
  { label: "Failed", symbol: "warning", pages: ["failed"], tally: () => status.count("failed") },
].map((section) => {
  const badge = h(`span.tally.${section.pages[0]}`);
  return {
    ...section,
    badge,
    anchor: h("a", { href: link(section.pages[0]) }, icon(section.symbol), section.label, badge),
  };
});

const navigation = fill(
  document.querySelector("#sections"),
  SECTIONS.map(({ anchor }) => anchor),
);
const account = document.querySelector("#account");
const caller = h("span.muted");
fill(
  account,
  caller,
  button("Sign out", () => session.signOut(), { kind: "quiet" }),
);
navigation.hidden = account.hidden = true;

export function drawNavigation() {
  navigation.hidden = !session.caller;
  account.hidden = !session.caller || !session.key;
  if (!session.caller) return;
  fill(caller, session.caller.name.replace(/^key:/, ""), !session.mayWrite && " (search only)");
  for (const { pages, tally, anchor, badge } of SECTIONS) {
    anchor.setAttribute("aria-current", pages.includes(currentRoute().page) ? "page" : "false");
    fill(badge, tally?.() ? number(tally()) : "");
  }
}

export function speakerTabs() {
  const tab = (page, label) =>
    h("a", { href: link(page), "aria-current": page === currentRoute().page && "page" }, label);
  return h("nav.tabs", { "aria-label": "Speakers" }, tab("speakers", "Named"), tab("regulars", "Regulars"));
}
