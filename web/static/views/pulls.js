import { chip, claimText } from "../cards.js";
import { ask, button } from "../controls.js";
import { box, empty, field, fill, heading, input, note, table } from "../dom.js";
import { items, send } from "../session.js";
import { claimField, galleryField } from "./claims.js";

export async function pulls({ signal }) {
  const list = box("list");
  let shown;

  const row = (each) => [
    each.server,
    each.call,
    box("", each.participant, note(each.gallery ? "A view of many people" : claimText(each.claims))),
    box("", chip(each.problem ? "Trying again" : "Pulling", each.problem ? "open" : ""), note(each.problem)),
    button("Stop", () => send("DELETE", `/api/pulls/${each.id}`).then(load), "small"),
  ];

  async function load() {
    const all = await items("/api/pulls");
    if (shown === (shown = JSON.stringify(all))) return;
    const columns = ["Server", "Call", "Participant", "State", "Action"];
    fill(list, all.length ? table(columns, all.map(row)) : empty("No stream is being pulled."));
  }

  async function add() {
    const submit = (values) => send("POST", "/api/pulls", Object.fromEntries(values)).then(load);
    const [call, participant] = ["call", "participant"].map((name) => input(name, { required: true, maxLength: 200 }));
    ask(
      "Pull a stream",
      "Pull",
      submit,
      field("URL", input("url", { required: true, placeholder: "rtsp://, rtmp://, srt://, or https:// for WHEP" })),
      field("Bearer token, for WHEP", input("token", { type: "password" })),
      field("Call", call),
      field("Participant", participant),
      await claimField(),
      galleryField(),
    );
  }

  const timer = setInterval(() => load().catch(() => {}), 2000); // the banner says when the service is away
  signal.addEventListener("abort", () => clearInterval(timer));
  await load();
  return box("stack", heading("Pulled streams", button("Pull a stream", add, "primary")), list);
}
