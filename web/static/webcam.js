// An admin tries the monitor on their own face.
import { openCamera, snapshot } from "./camera.js";
import { participantCard } from "./cards.js";
import { showConnection } from "./connection.js";
import { whatIsAnalysed } from "./consent.js";
import { form, toast } from "./controls.js";
import { box, byId, element, field, fill, heading, input, panel } from "./dom.js";
import { on, watchOnly } from "./feed.js";
import { signIn, token } from "./session.js";
import { openShell } from "./shell.js";
import { tap } from "./tap.js";
import { claimField } from "./views/claims.js";
import { sendPhotos } from "./views/enrolment.js";

await signIn();
openShell();
const [call, participant] = ["Webcam", `Camera ${Math.random().toString(36).slice(2, 6)}`];
const preview = element("video", { muted: true, playsInline: true });
const [claims, result] = [box("", await claimField()), element("div", { id: "result" })];
const status = element("p", { role: "status" });
const card = participantCard(call, participant);
let stream = null;

async function enrol(values) {
  const { name, warnings } = await sendPhotos("/api/people", values.get("name"), [await snapshot(preview)]);
  fill(claims, await claimField(name));
  toast(`${name} is enrolled.`);
  for (const warning of warnings) toast(warning, true);
}

async function joinOrLeave(values, own) {
  const show = () => {
    own.querySelector("button").textContent = stream ? "Leave" : "Join";
    own.querySelector("select").disabled = Boolean(stream);
  };
  if (stream) return stream.stop();
  const wanted = { call, participant, claims: values.get("claims"), onstate: showConnection(status, "") };
  stream = await tap(await openCamera(preview), { ...wanted, token: token() });
  show();
  stream.ended.then((error) => {
    stream = null;
    fill(status);
    show();
    if (error) toast(error.message, true);
  });
}

const name = field("Enrol your face under a name", input("name", { required: true, maxLength: 200 }));
const steps = box(
  "stack",
  panel("1. Enrol", form("Enrol", enrol, name)),
  panel("2. Join a call", form("Join", joinOrLeave, claims), status),
  result,
);
fill(
  byId("view"),
  box("stack", heading("Check yourself"), box("columns", box("stack", preview, whatIsAnalysed()), steps)),
);
watchOnly(call);
on("calls", (calls) => {
  const own = calls?.find((each) => each.call === call)?.participants.find((each) => each.participant === participant);
  if (own) card.update(own);
  if (Boolean(own) !== card.node.isConnected) fill(result, own && card.node);
});
await openCamera(preview).catch((error) => toast(error.message, true));
