// How a participant and an alert look.
import { element } from "./dom.js";

// The gravest first. Each has a sign as well as a colour.
const VERDICTS = {
  swap: "▲ Face swap",
  impostor: "▲ Impostor",
  loop: "▲ Frozen or looped video",
  morph: "▲ Morphed reference",
  undecided: "? Undecided",
  clear: "○ Clear",
  verified: "✓ Verified",
};

export const urgency = (verdict) => Object.keys(VERDICTS).indexOf(verdict);

function card(verdict, thumbnail, title, claims, ...rest) {
  const node = element(
    "article",
    { className: "card person" },
    thumbnail ? element("img", { src: thumbnail, alt: "" }) : element("div", { className: "no-face" }),
    element(
      "div",
      {},
      element("span", { className: "verdict" }, VERDICTS[verdict]),
      element("h3", {}, title),
      element("p", { className: "note" }, claims ? `Claims to be ${claims}` : "Claims nobody"),
    ),
    ...rest,
  );
  node.dataset.verdict = verdict;
  return node;
}

function scoreBars(scores) {
  const cells = Object.entries({ identity: "Identity", swap: "Swap", morph: "Morph" }).flatMap(([name, label]) => [
    element("span", {}, label),
    element("progress", { value: scores[name] ?? 0, max: 1, ariaLabel: label }),
    element("span", {}, scores[name]?.toFixed(2) ?? "–"),
  ]);
  return element("div", { className: "scores" }, ...cells);
}

export function participantCard(call, { participant, claims, verdict, reason, scores, faces }) {
  const face = faces.find((each) => each.verdict === verdict) ?? faces[0];
  const where = faces.length > 1 ? `${call} · ${faces.length} faces in view` : call;
  return card(
    verdict,
    face?.thumbnail,
    participant,
    claims,
    element("p", {}, reason),
    scoreBars(scores),
    element("p", { className: "note" }, where),
  );
}

export function alertCard({ kind, thumbnail, participant, claims, reason, traced, call, created_at }) {
  const lead = traced.find((each) => each.match);
  const trace = lead ? `Lead from the watchlist: ${lead.person}` : traced.length ? "No match on the watchlist." : "";
  return card(
    kind,
    thumbnail,
    participant,
    claims,
    element("p", {}, reason),
    trace && element("p", { className: lead ? "lead" : "note" }, trace),
    element("p", { className: "note" }, `${call} · ${new Date(created_at).toLocaleString()}`),
  );
}
