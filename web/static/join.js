// Where a participant's link leads. It shows no verdict: a fraudster could tune a swap against one.
import { closeCamera, openCamera, openScreen } from "./camera.js";
import { NOBODY } from "./cards.js";
import { showConnection } from "./connection.js";
import { whatIsAnalysed } from "./consent.js";
import { form } from "./controls.js";
import { box, byId, element, empty, fill } from "./dom.js";
import { get, takeLinkedToken, token } from "./session.js";
import { tap } from "./tap.js";

const preview = element("video", { muted: true, playsInline: true, hidden: true });
const status = element("p", { role: "status" });
let stream = null;

const EXPIRED = "This link has expired. Ask for a new one.";
const agreement = () => (spec.gallery ? "Agree and share the meeting" : "Agree and turn the camera on");

function show(own, ending = "") {
  if (!stream) {
    closeCamera(preview);
    Object.assign(status, { className: "", textContent: `${ending}Nothing is being sent.` });
  }
  preview.hidden = !stream;
  own.querySelector("button").textContent = stream ? "Stop" : agreement();
}

async function startOrStop(own) {
  if (stream) return stream.stop();
  const sending = `${spec.gallery ? "The meeting" : "Your camera"} is being sent. Keep this page open during the call.`;
  const onstate = showConnection(status, sending);
  try {
    stream = await tap(await (spec.gallery ? openScreen : openCamera)(preview), { ...spec, token: token(), onstate });
  } catch (error) {
    throw error.status === 401 ? new Error(EXPIRED) : error;
  } finally {
    show(own);
  }
  stream.ended.then((error) => {
    stream = null;
    show(own, error ? "The connection has ended. " : "");
  });
}

takeLinkedToken();
const { seat: spec, problem } = await get("/api/me").catch((error) => ({
  problem: error.status === 401 ? "" : error.message,
}));
preview.classList.toggle("screen", Boolean(spec?.gallery));
const content = spec && [
  spec.gallery
    ? element("p", {}, "You are sharing the meeting ", element("b", {}, spec.call), ".")
    : element(
        "p",
        {},
        "You are joining ",
        element("b", {}, spec.call),
        " as ",
        element("b", {}, spec.claims && spec.claims !== NOBODY ? spec.claims : spec.participant),
        ".",
      ),
  whatIsAnalysed(spec.gallery),
  form(agreement(), (_, own) => startOrStop(own)),
  status,
  preview,
];
const brand = box(
  "brand",
  element("img", { src: "icon.svg", alt: "" }),
  element("h1", {}, spec?.gallery ? "Meeting check" : "Camera check"),
);
fill(
  byId("view"),
  box(
    "stack narrow wide",
    brand,
    content ?? empty(problem || "This link has expired or was withdrawn. Ask for a new one."),
  ),
);
