import { api, sleep } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { session } from "../lib/session.js";
import { reject } from "../lib/speakers.js";
import { chanceInFeed } from "../lib/sureness.js";
import { button, linkButton } from "../parts/controls.js";
import { unfoldingList } from "../parts/more.js";
import { confirmVoice } from "../parts/naming.js";
import { placeRow } from "../parts/place.js";
import { empty, heading } from "../parts/states.js";
import { speakerChip, verdict } from "../parts/verdict.js";

const BATCH = 1000;
const POLL_SECONDS = 5;

function alertCard(alert) {
  const { speaker, voice_id: voice } = alert;
  const actions = h(".toolbar.actions", { role: "status" });
  const answer = (send, words) => () =>
    send(speaker, voice).then(() => fill(actions, h("span.muted", null, words)));
  if (session.mayWrite && voice) {
    actions.append(
      button("That is them", answer(confirmVoice, "Confirmed"), { icon: "check", kind: "quiet" }),
      button("Not them", answer(reject, "Left out of their hits"), { icon: "close", kind: "quiet" }),
    );
  }
  const head = h(
    ".toolbar",
    null,
    speakerChip(speaker),
    h("span.muted.grow", null, moment(alert.at)),
    actions,
  );
  return h(
    "li.card.person",
    null,
    head,
    h("ul", null, placeRow(alert, verdict(alert.expected_false, chanceInFeed))),
  );
}

export async function alertsPage({ query: { speaker }, signal }) {
  let cursor = null;
  /** The feed runs oldest first, so it is read to its end. Gives what is new, newest first. */
  async function news() {
    const alerts = [];
    for (let full = true; full;) {
      const page = await api.get("feed", { query: { speaker, cursor, limit: BATCH }, signal });
      alerts.push(...page.alerts);
      [cursor, full] = [page.next, page.alerts.length === BATCH];
    }
    return alerts.reverse();
  }

  const alerts = await news();
  const [list, more] = unfoldingList("ol.hits", alerts, alertCard);
  const nothing = empty(
    "bell",
    "No alerts",
    "Open a speaker and choose to watch for them. When they talk in a new recording, it shows up here.",
    linkButton("Go to Speakers", link("speakers")),
  );
  async function poll() {
    nothing.hidden = list.children.length > 0;
    await sleep(POLL_SECONDS);
    if (signal.aborted) return;
    list.prepend(...(await news().catch(() => [])).map(alertCard)); // The cursor keeps what a failed try missed.
    poll();
  }
  poll();
  const about = speaker
    ? `New recordings in which ${speaker} talks.`
    : "New recordings in which a watched speaker talks.";
  return [
    heading("Alerts", about, speaker && linkButton("All speakers", link("alerts"))),
    nothing,
    list,
    more,
  ];
}
