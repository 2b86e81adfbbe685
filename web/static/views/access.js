import { chip } from "../cards.js";
import { ask, button, confirm } from "../controls.js";
import { box, field, heading, input, note, select, table, time } from "../dom.js";
import { listing, searchField } from "../listing.js";
import { send } from "../session.js";
import { showSecret } from "./claims.js";

const ROLES = [
  ["viewer", "Viewer: reads calls and alerts"],
  ["analyst", "Analyst: also works on incidents"],
  ["admin", "Admin: also people and access"],
  ["ingest", "Ingest: only publishes video"],
  ["payments", "Payments: only asks for approvals"],
];
const KINDS = { first: "First token", token: "Token", link: "Participant's link", session: "Sign-in" };

function expiry({ expires_at, expired }) {
  if (!expires_at) return "Never";
  return expired || new Date(expires_at) > Date.now() ? time(expires_at) : "When its call ends";
}

export async function access(view) {
  const issue = async (values) => {
    const { token } = await send("POST", "/api/tokens", {
      ...Object.fromEntries(values),
      days: values.get("days") || null,
    });
    showSecret("The new token", token, "It is shown only this once.");
    await list.refresh();
  };
  const create = () =>
    ask(
      "A new token",
      "Create",
      issue,
      field("Name", input("name", { required: true, maxLength: 200 })),
      field("Role", select("role", ROLES)),
      field("Days until it expires", input("days", { type: "number", min: 1, max: 3650, placeholder: "Never" })),
    );
  const revoke = ({ id, name }) =>
    confirm(
      `Revoke ${name}?`,
      "Revoke",
      () => send("DELETE", `/api/tokens/${id}`).finally(list.refresh),
      note("Its dashboards, its streams and the links that it made end at once."),
    );
  const row = (each) => [
    each.name,
    each.expired ? chip("Expired", "declined") : chip(each.role),
    each.seat ? `${KINDS.link} to ${each.seat.call}` : KINDS[each.kind],
    time(each.created_at),
    expiry(each),
    button("Revoke", () => revoke(each), each.expired ? "small quiet" : "small danger"),
  ];
  const list = await listing(view, {
    path: "/api/tokens",
    fields: [searchField("Name, role or call")],
    render: (tokens) => table(["Name", "Role", "Kind", "Created", "Expires", ""], tokens.map(row)),
    nothing: "There is no token.",
    noneFits: "No token fits this search.",
    everyMs: 10000,
  });
  return box("stack", heading("Access", button("New token", create, "primary")), list.node);
}
