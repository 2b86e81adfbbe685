import { participantCard } from "./cards.js";
import { byId, element } from "./dom.js";
import { listen, request, signIn } from "./session.js";
import { publish } from "./whip.js";

const call = "Webcam";
const participant = `Camera ${Math.random().toString(36).slice(2, 6)}`;
const preview = byId("preview");
let hangUp = null;

function say(text, isProblem = false) {
  Object.assign(byId("message"), { textContent: text, className: isProblem ? "problem" : "" });
}

async function openCamera() {
  if (!navigator.mediaDevices) throw new Error("Browsers open the camera only on localhost or over HTTPS.");
  preview.srcObject ??= await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720 } });
  await preview.play();
  return preview.srcObject.getVideoTracks()[0];
}

async function listPeople(chosen = "") {
  const { items } = await (await request("/api/people")).json();
  byId("claims").replaceChildren(new Option("Nobody", ""), ...items.map(({ name }) => new Option(name, name)));
  byId("claims").value = chosen;
}

async function enrol() {
  await openCamera();
  const canvas = element("canvas", { width: preview.videoWidth, height: preview.videoHeight });
  canvas.getContext("2d").drawImage(preview, 0, 0);
  const body = new FormData();
  body.set("name", byId("name").value);
  body.set("photos", await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95)), "Camera picture");
  const { name } = await (await request("/api/people", { method: "POST", body })).json();
  await listPeople(name);
  say(`${name} is enrolled.`);
}

async function joinOrLeave() {
  await hangUp?.();
  hangUp = hangUp ? null : await publish(await openCamera(), { call, participant, claims: byId("claims").value });
  byId("join").querySelector("button").textContent = hangUp ? "Leave" : "Join";
  byId("claims").disabled = Boolean(hangUp);
}

for (const [id, action] of Object.entries({ enrol, join: joinOrLeave })) {
  byId(id).onsubmit = async (event) => {
    event.preventDefault();
    const button = event.target.querySelector("button");
    button.disabled = true;
    say("");
    await action().catch((error) => say(error.message, true));
    button.disabled = false;
  };
}
addEventListener("pagehide", () => hangUp?.());

await signIn();
await listPeople();
listen({
  onCalls(calls) {
    const own = calls.find((each) => each.call === call)?.participants.find((each) => each.participant === participant);
    byId("result").replaceChildren(own ? participantCard(call, own) : "");
  },
  onLost: () => byId("result").replaceChildren(),
});
await openCamera().catch((error) => say(`The camera did not open: ${error.message}`, true));
