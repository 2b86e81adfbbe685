import { chip } from "../cards.js";
import { button, confirm } from "../controls.js";
import { box, element, empty, field, heading, link, note, select, table, time, when } from "../dom.js";
import { listing, searchField } from "../listing.js";
import { items, send } from "../session.js";

const [PATH, EVERY_MS] = ["/api/webhooks", 3000];

function state({ is_gone, paused_until, failed, waiting }) {
  if (is_gone) return box("", chip("Gone", "open"), note("The receiver asked for no more messages."));
  if (paused_until) return box("", chip("Paused", "pending"), note(`Until ${when(paused_until)}`));
  if (failed) return chip("Failing", "open");
  return waiting ? chip("Sending", "pending") : chip("Nothing waits", "approved");
}

export async function webhooks(view) {
  const names = (await items(PATH)).map(({ name }) => [name, name]);
  if (!names.length)
    return box("stack", heading("Webhooks"), empty("No webhook is set up. Add one in the settings file."));
  const refresh = () => Promise.all([hooks.refresh(), messages.refresh()]);
  const hookRow = (each) => [
    box("", each.name, note(each.format)),
    state(each),
    `${each.waiting}`,
    `${each.failed}`,
    each.waiting + each.failed > 0 &&
      button("Send all again", () => send("POST", `${PATH}/retry`, { webhook: each.name }).then(refresh), "small"),
  ];
  const discard = ({ id, webhook }) =>
    confirm(
      "Discard this message?",
      "Discard",
      () => send("DELETE", `${PATH}/deliveries/${id}`).then(refresh),
      element("p", {}, `${webhook} will never get it.`),
    );
  const messageRow = (each) => [
    each.alert_id ? link(`#/alerts/${each.alert_id}`, `Incident ${each.alert_id}`) : "An approval",
    each.webhook,
    each.problem ?? "–",
    `${each.attempts}`,
    each.next_try_at ? time(each.next_try_at) : chip("Given up", "open"),
    box(
      "row",
      button("Send again", () => send("POST", `${PATH}/deliveries/${each.id}/retry`).then(refresh), "small"),
      button("Discard", () => discard(each), "small danger"),
    ),
  ];
  const hooks = await listing(view, {
    path: PATH,
    everyMs: EVERY_MS,
    render: (all) => table(["Webhook", "State", "Waiting", "Given up", ""], all.map(hookRow)),
  });
  const messages = await listing(view, {
    path: `${PATH}/deliveries`,
    fields: [
      searchField("Cause"),
      field("Webhook", select("webhook", [["", "Any"], ...names])),
      field(
        "Show",
        select("failed", [
          ["", "All"],
          ["true", "Given up"],
        ]),
      ),
    ],
    everyMs: EVERY_MS,
    render: (all) => table(["About", "Webhook", "Cause", "Tries", "Next try", ""], all.map(messageRow)),
    nothing: "Every message has been delivered.",
    noneFits: "No message fits this search.",
  });
  return box("stack", heading("Webhooks"), hooks.node, element("h2", {}, "Not delivered yet"), messages.node);
}
