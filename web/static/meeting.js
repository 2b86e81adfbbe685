// An analyst shares a meeting's tab or window, and sees a verdict on each face.
import { closeCamera, openScreen } from "./camera.js";
import { VERDICTS, participantTiles } from "./cards.js";
import { showConnection } from "./connection.js";
import { whatIsAnalysed } from "./consent.js";
import { button, form, toast } from "./controls.js";
import { box, byId, element, empty, field, fill, heading, input, note, panel } from "./dom.js";
import { on, watchOnly } from "./feed.js";
import { signIn, token } from "./session.js";
import { openShell } from "./shell.js";
import { tap } from "./tap.js";
import { participantActions } from "./views/approvals.js";
import { changeClaim } from "./views/claims.js";

await signIn();
openShell();
const preview = element("video", { muted: true, playsInline: true });
const [marks, status] = [box("marks"), element("p", { role: "status", className: "note" })];
const tiles = participantTiles(participantActions);
const sharing = element("div", { className: "stack", hidden: true });
let [spec, stream, frames] = [null, null, new Map()];

/** Each is changed in place, so that a click on it is not lost. */
function mark(view) {
  const node = frames.get(view.participant) ?? button(element("span"), () => changeClaim(spec.call, node.view));
  const [
    {
      box: [left, top, right, bottom],
      track,
    },
  ] = view.faces;
  const { sign, label, tone } = VERDICTS[view.verdict];
  const share = (value) => `${100 * value}%`;
  Object.assign(node.style, {
    left: share(left),
    top: share(top),
    width: share(right - left),
    height: share(bottom - top),
  });
  Object.assign(node, {
    view,
    className: `mark ${tone}`,
    ariaLabel: `Face ${track}: ${label}. Say who it claims to be`,
  });
  node.firstChild.textContent = `${sign} ${view.claims ?? `#${track}`}`;
  if (!node.isConnected) marks.append(node);
  return [view.participant, node];
}

function show(calls) {
  const all = calls?.find(({ call }) => call === spec?.call)?.participants ?? [];
  const own = all.filter(({ gallery }) => gallery === spec.participant);
  const before = frames;
  frames = new Map(own.filter(({ faces }) => faces.length).map(mark));
  for (const [name, node] of before) if (!frames.has(name)) node.remove();
  tiles.show(
    own.map((view) => [spec.call, view]),
    empty("No verdict yet."),
  );
}

async function share(values) {
  const call = values.get("call").normalize().trim().replace(/\s+/g, " ");
  const wanted = { call, participant: `View ${Math.random().toString(36).slice(2, 5)}`, gallery: true };
  const onstate = showConnection(status, "Click a face to say who it claims to be.");
  try {
    stream = await tap(await openScreen(preview), { ...wanted, token: token(), onstate, onprompts: null });
  } catch (error) {
    closeCamera(preview);
    throw error;
  }
  [spec, sharing.hidden, start.hidden] = [wanted, false, true];
  watchOnly(call);
  stream.ended.then((error) => {
    closeCamera(preview);
    [spec, sharing.hidden, start.hidden] = [null, true, false];
    if (error) toast(error.message, true);
  });
}

const call = field("Call", input("call", { required: true, maxLength: 200 }));
const advice = note(
  "Choose the gallery view in Zoom, Teams or Meet, make its window large, and share that tab or window. " +
    "Enrolled people are recognised by their faces. Tell the meeting that it is being checked.",
);
const start = box(
  "columns",
  panel("Share a meeting", advice, form("Choose the tab or window", share, call)),
  whatIsAnalysed(true),
);
fill(
  sharing,
  box(
    "row spread",
    status,
    button("Stop sharing", () => stream.stop()),
  ),
  box("preview", preview, marks),
  tiles.node,
);
fill(byId("view"), box("stack", heading("Check a meeting"), start, sharing));
on("calls", show);
addEventListener("click", (event) => {
  const { href } = event.target.closest("a") ?? {};
  if (!href || !spec) return;
  event.preventDefault(); // to leave this page would end the sharing
  open(href);
});
