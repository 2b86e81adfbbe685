import { alertCard, participantCard, urgency } from "./cards.js";
import { byId } from "./dom.js";
import { listen, request, signIn } from "./session.js";

const MOST_ALERTS = 100;
const alerts = new Map();

function showCalls(calls) {
  const everyone = calls.flatMap(({ call, participants }) => participants.map((each) => [call, each]));
  everyone.sort(([, one], [, other]) => urgency(one.verdict) - urgency(other.verdict));
  byId("participants").replaceChildren(...everyone.map(([call, each]) => participantCard(call, each)));
  byId("no-participants").hidden = everyone.length > 0;
}

function showAlert(alert) {
  const shown = alerts.get(alert.id);
  const updated = Date.parse(alert.updated_at);
  if (shown?.updated > updated) return;
  const card = alertCard(alert);
  const older = Math.max(...[...alerts.keys()].filter((id) => id < alert.id));
  shown?.card.remove();
  byId("alerts").insertBefore(card, alerts.get(older)?.card ?? null);
  alerts.set(alert.id, { card, updated });
  if (alerts.size > MOST_ALERTS) {
    const oldest = Math.min(...alerts.keys());
    alerts.get(oldest).card.remove();
    alerts.delete(oldest);
  }
  byId("no-alerts").hidden = true;
}

await signIn();
listen({
  async onOpen() {
    (await (await request(`/api/alerts?limit=${MOST_ALERTS}`)).json()).items.forEach(showAlert);
    byId("builtin").hidden = (await (await fetch("/healthz")).json()).identity_model !== "builtin";
  },
  onCalls: showCalls,
  onAlert: showAlert,
  onLost() {
    byId("participants").replaceChildren("The service cannot be reached, so no verdict is shown.");
    byId("no-participants").hidden = true;
  },
});
