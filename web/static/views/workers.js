import { chip } from "../cards.js";
import { button, confirm } from "../controls.js";
import { box, element, heading, note, table } from "../dom.js";
import { listing } from "../listing.js";
import { send } from "../session.js";

function state({ answers, draining, takes_streams, problem }) {
  if (!answers) return chip("Does not answer", "open");
  if (problem) return chip("Not ready", "open");
  if (draining) return chip("Draining", "pending");
  return takes_streams ? chip("Takes streams", "approved") : chip("Full");
}

export async function workers(view) {
  const drain = ({ name }, draining) =>
    send("PATCH", `/api/workers/${encodeURIComponent(name)}`, { draining }).then(list.refresh);
  const askToDrain = (worker) =>
    confirm(
      `Drain ${worker.name}?`,
      "Drain",
      () => drain(worker, true),
      element("p", {}, "It takes no new stream until you resume it. With no other worker, new senders are refused."),
    );
  const row = (each) => [
    box("", each.name, note(each.address)),
    box("", state(each), note(each.problem)),
    `${each.streams}`,
    box(
      "row",
      element("meter", { value: each.load, high: 0.8, optimum: 0, ariaLabel: "Load" }),
      `${Math.round(100 * each.load)}%`,
    ),
    each.draining
      ? button("Resume", () => drain(each, false), "small")
      : button("Drain", () => askToDrain(each), "small"),
  ];
  const list = await listing(view, {
    path: "/api/workers",
    everyMs: 2000,
    render: (all) => table(["Worker", "State", "Streams", "Load", ""], all.map(row)),
    nothing: "No worker is running, so no call is being checked.",
  });
  const about = note(
    "Each worker receives and checks a share of the streams. Drain one before its machine is taken away.",
  );
  return box("stack", heading("Workers"), about, list.node);
}
