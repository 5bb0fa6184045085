import { connection } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { news } from "../lib/news.js";
import { currentRoute, link } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { status } from "../lib/status.js";
import { uploads } from "../lib/uploads.js";
import { button } from "./controls.js";
import { askIf } from "./dialog.js";
import { notice } from "./states.js";
import { toast } from "./toasts.js";

const SECTIONS = [
  { label: "Search", symbol: "search", pages: ["search"] },
  { label: "Recordings", symbol: "wave", pages: ["recordings", "recording"], tally: () => status.pending },
  { label: "Speakers", symbol: "people", pages: ["speakers", "speaker", "regulars", "review"] },
  { label: "Reports", symbol: "chart", pages: ["reports"] },
  { label: "Alerts", symbol: "bell", pages: ["alerts"], tally: () => news.unseen.length },
  {
    label: "Failed",
    symbol: "warning",
    pages: ["failed"],
    tally: () => status.count("failed") + (status.latest?.refusals ?? 0),
  },
].map((section) => {
  const badge = h(`span.tally.${section.pages[0]}`);
  return {
    ...section,
    badge,
    anchor: h("a", { href: link(section.pages[0]) }, icon(section.symbol), section.label, badge),
  };
});

function signOut() {
  const unsent = uploads.underWay.length;
  return askIf(unsent > 0 && `${count(unsent, "file")} will not be uploaded.`, {
    title: "Stop uploading and sign out?",
    action: "Sign out",
    submit() {
      uploads.stop();
      session.signOut();
    },
  });
}

const navigation = fill(
  document.querySelector("#sections"),
  SECTIONS.map(({ anchor }) => anchor),
);
const account = document.querySelector("#account");
const caller = h("span.muted");
fill(account, caller, button("Sign out", signOut, { kind: "quiet" }));
navigation.hidden = account.hidden = true;

let pageTitle = "";

export function drawNavigation({ title = pageTitle } = {}) {
  pageTitle = title;
  document.title = `${news.unseen.length ? `(${news.unseen.length}) ` : ""}${title} · Voxseek`;
  navigation.hidden = !session.caller;
  account.hidden = !session.caller || !session.key;
  if (!session.caller) return;
  fill(caller, session.caller.name.replace(/^key:/, ""), !session.mayWrite && " (search only)");
  for (const { pages, tally, anchor, badge } of SECTIONS) {
    anchor.setAttribute("aria-current", pages.includes(currentRoute().page) ? "page" : "false");
    fill(badge, tally?.() ? number(tally()) : "");
  }
}

function announceAlerts({ detail: arrived }) {
  drawNavigation();
  if (!arrived.length || currentRoute().page === "alerts") return;
  const [{ speaker, name }] = arrived;
  const text = arrived.length > 1 ? count(arrived.length, "new alert") : `New alert: ${speaker} in ${name}`;
  toast(`${text}.`, { extra: h("a", { href: link("alerts") }, "Listen") });
}

function drawConnection() {
  const text = `${connection.fault?.message} What you see may be out of date. Trying again…`;
  fill(document.querySelector("#connection"), session.caller && connection.fault && notice(text, "warning"));
}

status.addEventListener("change", drawNavigation);
news.addEventListener("change", announceAlerts);
for (const type of ["lost", "back"]) connection.addEventListener(type, drawConnection);

export function speakerTabs() {
  const tab = (page, label) =>
    h("a", { href: link(page), "aria-current": page === currentRoute().page && "page" }, label);
  const tabs = [tab("speakers", "Named"), tab("regulars", "Regulars"), tab("review", "Review")];
  return h("nav.tabs", { "aria-label": "Speakers" }, tabs);
}
