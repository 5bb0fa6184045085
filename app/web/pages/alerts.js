import { playButton, timeline, turnButtons } from "../audio/timeline.js";
import { placeTrack } from "../audio/tracks.js";
import { api, sleep } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { length, moment } from "../lib/format.js";
import { news } from "../lib/news.js";
import { link } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { reject, takeBack } from "../lib/speakers.js";
import { button, linkButton } from "../parts/controls.js";
import { growingList } from "../parts/more.js";
import { confirmVoice } from "../parts/naming.js";
import { recordingLink } from "../parts/place.js";
import { empty, facts, heading, notice } from "../parts/states.js";
import { alertVerdict, speakerChip } from "../parts/verdict.js";

const PAGE = 50;
const MOST = 1000;
const POLL_SECONDS = 5;

function answerInWords({ answer, sample_id: sample, named }) {
  if (answer === "confirmed") return "Confirmed";
  if (answer === "rejected") return sample ? "Rejected" : "Rejected with another airing";
  return ["Named as ", speakerChip(named)];
}

function alertActions(alert, refresh) {
  const [speaker, voice] = [{ name: alert.speaker, id: alert.speaker_id }, alert.voice_id];
  const action = (label, icon, send) =>
    session.mayWrite && button(label, () => send().finally(() => void refresh()), { icon, kind: "quiet" });
  if (alert.answer) {
    const undo = alert.sample_id && action("Undo", null, () => takeBack(speaker, alert.sample_id));
    return [h("span.muted", null, answerInWords(alert)), undo];
  }
  return (
    voice && [
      action("That is them", "check", () => confirmVoice(speaker, voice)),
      action("Not them", "close", () => reject(speaker, voice)),
    ]
  );
}

/** Gives the card, and `show(alert)`, which redraws it if the alert has changed. */
function alertCard(first, refresh) {
  const element = h("li.card.hit.hit-body");
  let shown;
  function show(alert) {
    if (shown === JSON.stringify(alert)) return;
    shown = JSON.stringify(alert);
    const [track, hadFocus] = [placeTrack(alert), element.contains(document.activeElement)];
    const title = h("h3", null, recordingLink(alert.recording_id, alert.name), speakerChip(alert.speaker));
    const summary = h(".grow", null, title, facts(moment(alert.at), `Talks ${length(alert.seconds)}`));
    const actions = h(".toolbar.actions", { role: "status" }, alertActions(alert, refresh));
    element.classList.toggle("weak", ["rejected", "someone_else"].includes(alert.answer));
    fill(
      element,
      h(".hit-head", null, playButton(track), summary, alertVerdict(alert.expected_false)),
      timeline(track),
      h(".hit-foot", null, turnButtons(track), actions),
    );
    if (hadFocus) actions.querySelector("button")?.focus({ preventScroll: true });
  }
  show(first);
  return { element, show };
}

function lapsedNotice(names) {
  const links = names.map((name, at) => [at > 0 && ", ", h("a", { href: link("speaker", name) }, name)]);
  return notice(["No alert can come for ", links, ": no usable sample is left."], "warning");
}

export async function alertsPage({ query: { speaker }, signal, reload }) {
  const feed = (paging) =>
    api.get("feed", { query: { speaker, newest_first: true, limit: PAGE, ...paging }, signal });
  const latest = await feed();
  const cards = new Map(); // by cursor, as a number
  let [oldest, warnedOf, refreshes] = [null, null, 0];

  function cardOf(alert) {
    cards.set(Number(alert.cursor), alertCard(alert, refresh));
    return cards.get(Number(alert.cursor)).element;
  }

  function pageOf({ alerts, next, more }) {
    oldest = next;
    return { rows: alerts.map(cardOf), more };
  }

  const [list, more] = growingList("ol.hits", pageOf(latest), async () =>
    pageOf(await feed({ cursor: oldest })),
  );
  const warning = h("div");
  const nothing = empty(
    "bell",
    "No alerts",
    "Open a speaker and choose to watch for them. When they talk in a new recording, it shows up here.",
    linkButton("Go to Speakers", link("speakers")),
  );

  function showState({ alerts, lapsed }) {
    nothing.hidden = cards.size > 0;
    if (!speaker && !document.hidden) news.markSeen(alerts);
    if (warnedOf === lapsed.join("/")) return; // A screen reader would read it out at each poll.
    warnedOf = lapsed.join("/");
    fill(warning, lapsed.length > 0 && lapsedNotice(lapsed));
  }

  /** Brings the list up to date with what anybody has added, answered, renamed or erased. */
  async function refresh() {
    const turn = ++refreshes;
    const reply = await feed({ limit: Math.min(MOST, cards.size + PAGE) }).catch((error) => {
      if (error.status === 404) reload();
    });
    if (!reply || turn !== refreshes) return;
    const now = new Map(reply.alerts.map((alert) => [Number(alert.cursor), alert]));
    const [newest, from] = [Math.max(0, ...cards.keys()), reply.more ? Number(reply.next) : 0];
    if (from > newest) return reload();
    for (const [cursor, card] of cards) {
      if (now.has(cursor)) card.show(now.get(cursor));
      else if (cursor >= from && cards.delete(cursor)) card.element.remove();
    }
    list.prepend(...reply.alerts.filter(({ cursor }) => Number(cursor) > newest).map(cardOf));
    showState(reply);
  }

  async function poll() {
    for (await sleep(POLL_SECONDS); !signal.aborted; await sleep(POLL_SECONDS)) await refresh();
  }

  showState(latest);
  poll();
  const about = `New recordings in which ${speaker ?? "a watched speaker"} talks.`;
  return [
    heading("Alerts", about, speaker && linkButton("All speakers", link("alerts"))),
    warning,
    nothing,
    list,
    more,
  ];
}
