// Starts the page: finds out who is calling, then shows what the address names.

import { player } from "./audio/player.js";
import { mountPlayerBar } from "./audio/player-bar.js";
import { api } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { currentRoute } from "./lib/routes.js";
import { session } from "./lib/session.js";
import { status } from "./lib/status.js";
import { alertsPage } from "./pages/alerts.js";
import { failedPage } from "./pages/failed.js";
import { recordingPage } from "./pages/recording.js";
import { recordingsPage } from "./pages/recordings.js";
import { regularsPage } from "./pages/regulars.js";
import { searchPage } from "./pages/search.js";
import { signInPage } from "./pages/sign-in.js";
import { speakerPage } from "./pages/speaker.js";
import { speakersPage } from "./pages/speakers.js";
import { drawNavigation } from "./parts/navigation.js";
import { empty, failure, loading } from "./parts/states.js";

const PAGES = new Map([
  ["search", searchPage],
  ["recordings", recordingsPage],
  ["recording", (route) => (route.id ? recordingPage : recordingsPage)(route)],
  ["speakers", speakersPage],
  ["speaker", (route) => (route.id ? speakerPage : speakersPage)(route)],
  ["regulars", regularsPage],
  ["alerts", alertsPage],
  ["failed", failedPage],
]);

const main = document.querySelector("main");
let visit = new AbortController();
let shown = null;

function missingPage() {
  return empty("search", "There is no such page", "", h("a", { href: "#/search" }, "Go to the search"));
}

async function contentOf(route, signal) {
  try {
    if (!session.caller) {
      session.caller = await api.get("caller", { signal });
      await status.refresh();
    }
    return await (PAGES.get(route.page) ?? missingPage)({ ...route, signal, reload: show });
  } catch (error) {
    return error.status === 401 ? signInPage(show) : failure(error, show);
  }
}

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const route = currentRoute();
  const place = `${route.page}/${route.id}`;
  const moved = place !== shown;
  if (moved) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    fill(main, loading("Loading…"));
  }
  const content = await contentOf(route, signal);
  if (signal.aborted) return;
  const focused = document.activeElement.id;
  fill(main, content);
  drawNavigation();
  const heading = main.querySelector("h1, h2");
  document.title = `${heading.textContent} · Voxseek`;
  heading.tabIndex = -1;
  const kept = !moved && focused && document.getElementById(focused);
  (kept || main.querySelector("[data-start]") || heading).focus({ preventScroll: true });
  if (moved) scrollTo(0, 0);
  shown = place;
}

addEventListener("hashchange", show);
// A file dropped beside a drop zone would replace the page, and end its uploads.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
session.addEventListener("refused", () => {
  player.close();
  shown = null;
  show();
});
status.addEventListener("change", drawNavigation);
mountPlayerBar(document.querySelector("#player"));
show();
