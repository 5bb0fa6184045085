import { playButton, timeline, turnButtons } from "../audio/timeline.js";
import { placeTrack } from "../audio/tracks.js";
import { api, path, sleep } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { length, moment } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { reject } from "../lib/speakers.js";
import { chanceInFeed } from "../lib/sureness.js";
import { button, linkButton } from "../parts/controls.js";
import { growingList } from "../parts/more.js";
import { confirmVoice } from "../parts/naming.js";
import { recordingLink } from "../parts/place.js";
import { empty, facts, heading, notice } from "../parts/states.js";
import { speakerChip, verdict } from "../parts/verdict.js";

const PAGE = 50;
const POLL_SECONDS = 5;

const CONFIRMED = "Confirmed";
const REJECTED = "Left out of their hits";

/** What users have said of an alert's voice, which the feed does not tell. */
function answerTo({ voice_id: voice }, { samples, rejections }) {
  const holds = (said) => voice && said.some(({ voice_id }) => voice_id === voice);
  return (holds(samples) && CONFIRMED) || (holds(rejections) && REJECTED);
}

function alertCard(alert, answered) {
  const { speaker, voice_id: voice } = alert;
  const actions = h(".toolbar.actions", { role: "status" });
  const answer = (send, words) => () =>
    send(speaker, voice).then(() => fill(actions, h("span.muted", null, words)));
  if (answered) actions.append(h("span.muted", null, answered));
  else if (session.mayWrite && voice) {
    actions.append(
      button("That is them", answer(confirmVoice, CONFIRMED), { icon: "check", kind: "quiet" }),
      button("Not them", answer(reject, REJECTED), { icon: "close", kind: "quiet" }),
    );
  }
  const track = placeTrack(alert);
  const title = h("h3", null, recordingLink(alert.recording_id, alert.name), speakerChip(speaker));
  const summary = h(".grow", null, title, facts(moment(alert.at), `Talks ${length(alert.seconds)}`));
  const head = h(".hit-head", null, playButton(track), summary, verdict(alert.expected_false, chanceInFeed));
  return h(
    "li.card.hit.hit-body",
    null,
    head,
    timeline(track),
    h(".hit-foot", null, turnButtons(track), actions),
  );
}

function lapsedNotice(names) {
  const links = names.map((name, at) => [at > 0 && ", ", h("a", { href: link("speaker", name) }, name)]);
  return notice(["No alert can come for ", links, ": no usable sample is left."], "warning");
}

export async function alertsPage({ query: { speaker }, signal }) {
  const feed = (paging) => api.get("feed", { query: { speaker, limit: PAGE, ...paging }, signal });
  const latest = await feed({ newest_first: true });
  let [oldest, newest] = [null, latest.alerts[0]?.cursor];

  async function pageOf({ alerts, next }) {
    const names = [...new Set(alerts.map((alert) => alert.speaker))];
    const speakers = await Promise.all(names.map((name) => api.get(path`speakers/${name}`, { signal })));
    const card = (alert) => alertCard(alert, answerTo(alert, speakers[names.indexOf(alert.speaker)]));
    oldest = next;
    return { rows: alerts.map(card), more: alerts.length === PAGE };
  }

  const [list, more] = growingList("ol.hits", await pageOf(latest), async () =>
    pageOf(await feed({ newest_first: true, cursor: oldest })),
  );
  const nothing = empty(
    "bell",
    "No alerts",
    "Open a speaker and choose to watch for them. When they talk in a new recording, it shows up here.",
    linkButton("Go to Speakers", link("speakers")),
  );

  const warning = h("div");
  let warnedOf;

  function showLapsed(names) {
    if (warnedOf === names.join("/")) return; // A screen reader would read it out at each poll.
    warnedOf = names.join("/");
    warning.hidden = !names.length;
    fill(warning, lapsedNotice(names));
  }

  async function showNews() {
    while (!signal.aborted) {
      nothing.hidden = list.children.length > 0;
      await sleep(POLL_SECONDS);
      // The cursor keeps what a failed try missed.
      const news = await feed({ cursor: newest }).catch(() => null);
      if (!news) continue;
      list.prepend(...news.alerts.reverse().map((alert) => alertCard(alert)));
      newest = news.next;
      showLapsed(news.lapsed);
    }
  }

  showLapsed(latest.lapsed);
  showNews();
  const about = `New recordings in which ${speaker ?? "a watched speaker"} talks.`;
  return [
    heading("Alerts", about, speaker && linkButton("All speakers", link("alerts"))),
    warning,
    nothing,
    list,
    more,
  ];
}
