// Where a participant's link leads. It shows no verdict: a fraudster could tune a swap against one.
import { closeCamera, openCamera } from "./camera.js";
import { whatIsAnalysed } from "./consent.js";
import { form } from "./controls.js";
import { box, byId, element, empty, fill } from "./dom.js";
import { get, takeLinkedToken } from "./session.js";
import { publish } from "./whip.js";

const preview = element("video", { muted: true, playsInline: true, hidden: true });
const status = element("p", { role: "status" });
let stream = null;

function show(own, text) {
  if (!stream) closeCamera(preview);
  preview.hidden = !stream;
  status.textContent = text;
  own.querySelector("button").textContent = stream ? "Stop" : "Agree and turn the camera on";
}

async function startOrStop(seat, own) {
  await stream?.hangUp();
  try {
    stream = stream ? null : await publish(await openCamera(preview), seat);
  } catch (error) {
    throw error.status === 401 ? new Error("This link has expired. Ask for a new one.") : error;
  } finally {
    show(own, stream ? "Your camera is being sent. Keep this page open during the call." : "Nothing is being sent.");
  }
  const mine = stream;
  mine?.lost.then(
    () => stream === mine && show(own, (stream = null) ?? "The connection has ended. Nothing is being sent."),
  );
}

takeLinkedToken();
const { seat, problem } = await get("/api/me").catch((error) => ({
  problem: error.status === 401 ? "" : error.message,
}));
const content = seat && [
  element(
    "p",
    {},
    "You are joining ",
    element("b", {}, seat.call),
    " as ",
    element("b", {}, seat.claims ?? seat.participant),
    ".",
  ),
  whatIsAnalysed(),
  preview,
  status,
  form("Agree and turn the camera on", (_, own) => startOrStop(seat, own)),
];
const brand = box("brand", element("img", { src: "icon.svg", alt: "" }), element("h1", {}, "Camera check"));
fill(
  byId("view"),
  box(
    "stack narrow wide",
    brand,
    content ?? empty(problem || "This link has expired or was withdrawn. Ask for a new one."),
  ),
);
addEventListener("pagehide", () => stream?.hangUp());
