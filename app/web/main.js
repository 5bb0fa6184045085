// Starts the page: finds out who is calling, then shows what the address names.

import { player } from "./audio/player.js";
import { mountPlayerBar } from "./audio/player-bar.js";
import { api } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { currentRoute, link } from "./lib/routes.js";
import { session } from "./lib/session.js";
import { renamed } from "./lib/speakers.js";
import { status } from "./lib/status.js";
import { enterVisit, scrollBack } from "./lib/visits.js";
import { alertsPage } from "./pages/alerts.js";
import { failedPage } from "./pages/failed.js";
import { recordingPage } from "./pages/recording.js";
import { recordingsPage } from "./pages/recordings.js";
import { regularsPage } from "./pages/regulars.js";
import { reportsPage } from "./pages/reports.js";
import { reviewPage } from "./pages/review.js";
import { searchPage } from "./pages/search.js";
import { signInPage } from "./pages/sign-in.js";
import { speakerPage } from "./pages/speaker.js";
import { speakersPage } from "./pages/speakers.js";
import { closeDialogs } from "./parts/dialog.js";
import { routeDrops } from "./parts/drop-zone.js";
import { drawNavigation } from "./parts/navigation.js";
import { empty, failure, loading } from "./parts/states.js";
import { clearToasts } from "./parts/toasts.js";

const PAGES = new Map([
  ["search", searchPage],
  ["recordings", recordingsPage],
  ["recording", (route) => (route.id ? recordingPage : recordingsPage)(route)],
  ["speakers", speakersPage],
  ["speaker", (route) => (route.id ? speakerPage : speakersPage)(route)],
  ["regulars", regularsPage],
  ["review", reviewPage],
  ["reports", reportsPage],
  ["alerts", alertsPage],
  ["failed", failedPage],
]);

const FRESH_TOAST_MS = 2000; // One this young is about the action that led to the next page.

const main = document.querySelector("main");
let visit = new AbortController();
let shown = null;

function missingPage() {
  return empty("search", "There is no such page", "", h("a", { href: "#/search" }, "Go to the search"));
}

/** The same place under a speaker's new name, if this tab renamed or merged them. */
function successorOf({ page, id, query }) {
  if (page === "speaker") return renamed.has(id) && link(page, renamed.get(id));
  return renamed.has(query.speaker) && link(page, null, { ...query, speaker: renamed.get(query.speaker) });
}

async function contentOf(route, signal) {
  try {
    if (!session.caller) {
      session.caller = await api.get("caller", { signal });
      await status.refresh();
    }
    return await (PAGES.get(route.page) ?? missingPage)({ ...route, signal, reload: show });
  } catch (error) {
    if (error.status === 404 && successorOf(route) && !signal.aborted) location.replace(successorOf(route));
    return error.status === 401 ? signInPage(show) : failure(error, show);
  }
}

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const route = currentRoute();
  const [place, scroll] = [`${route.page}/${route.id}/${route.query.clip}`, enterVisit()];
  const moved = place !== shown;
  if (moved) {
    closeDialogs();
    clearToasts({ olderThanMs: FRESH_TOAST_MS });
    shown = null;
    fill(main, loading("Loading…"));
  }
  const content = await contentOf(route, signal);
  if (signal.aborted) return;
  const focused = document.activeElement.id;
  fill(main, content);
  const heading = main.querySelector("h1, h2");
  drawNavigation({ title: heading.textContent });
  heading.tabIndex = -1;
  const kept = !moved && focused && document.getElementById(focused);
  (kept || main.querySelector("[data-start]") || heading).focus({ preventScroll: true });
  if (scroll !== undefined) scrollBack(scroll, signal);
  else if (moved) scrollTo(0, 0);
  shown = place;
}

// A dialog belongs to the view that opened it, and may hold the microphone.
for (const type of ["hashchange", "pagehide"]) addEventListener(type, closeDialogs);
addEventListener("hashchange", show);
session.addEventListener("refused", () => {
  player.close();
  shown = null;
  show();
});
routeDrops();
mountPlayerBar(document.querySelector("#player"));
show();
