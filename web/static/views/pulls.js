import { chip, claimText } from "../cards.js";
import { ask, button, confirm } from "../controls.js";
import { box, field, heading, input, note, table } from "../dom.js";
import { listing, searchField } from "../listing.js";
import { send } from "../session.js";
import { galleryField, streamClaimField } from "./claims.js";

const LINKS = {
  connecting: ["Connecting", ""],
  live: ["Pulling", ""],
  stalled: ["No video", "open"],
  lost: ["Trying again", "open"],
  stale: ["Its worker does not answer", "open"],
  left: ["Stopped", "open"],
};

export async function pulls(view) {
  function stop({ id, call, participant, link, is_meeting }) {
    const remove = () => send("DELETE", `/api/pulls/${id}`).then(list.refresh);
    if (link === "left") return remove();
    const effect = is_meeting
      ? "Nobody in this meeting is checked any more, until Zoom starts its stream again."
      : "Its video is no longer checked, and its address is forgotten.";
    confirm(`Stop pulling ${is_meeting ? call : `${participant} in ${call}`}?`, "Stop pulling", remove, note(effect));
  }

  const row = (each) => [
    each.call,
    each.is_meeting
      ? "Everyone in the meeting"
      : box("", each.participant, note(each.gallery ? "A view of many people" : claimText(each.claims))),
    each.server,
    box("", chip(...LINKS[each.link]), note(each.problem)),
    button(each.link === "left" ? "Dismiss" : "Stop", () => stop(each), "small"),
  ];

  async function start(values) {
    const post = (replace) => send("POST", "/api/pulls", { ...Object.fromEntries(values), replace }).then(list.refresh);
    await post(false).catch((error) => {
      if (error.status !== 409) throw error;
      const effect = note(`${error.message} That pull stops, even if the new address gives no video.`);
      confirm("Replace the pull?", "Replace it", () => post(true), effect);
    });
  }

  async function add() {
    const [call, participant] = ["call", "participant"].map((name) => input(name, { required: true, maxLength: 200 }));
    ask(
      "Pull a stream",
      "Pull",
      start,
      field("URL", input("url", { required: true, placeholder: "rtsp://, rtmp://, srt://, or https:// for WHEP" })),
      field("Bearer token, for WHEP", input("token", { type: "password" })),
      field("Call", call),
      field("Participant", participant),
      await streamClaimField(),
      galleryField(),
    );
  }

  const list = await listing(view, {
    path: "/api/pulls",
    fields: [searchField("Call, participant or server")],
    render: (all) => table(["Call", "Participant", "Server", "State", "Action"], all.map(row)),
    nothing: "No stream is being pulled.",
    noneFits: "No pull fits this search.",
    everyMs: 2000,
  });
  return box("stack", heading("Pulled streams", button("Pull a stream", add, "primary")), list.node);
}
