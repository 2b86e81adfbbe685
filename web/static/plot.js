// Scores over time. The lines differ in their dashes as well as their colours.
import { box, element } from "./dom.js";

const SCORES = { identity: "Identity", swap: "Swap", morph: "Morph" };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** With `alertAtS` it marks the alert; with `spanS` it shows at least that long a time. */
export function plot(moments, scores, { alertAtS = null, spanS = 0.1 } = {}) {
  const end = moments.at(-1)?.at_s ?? 0;
  const start = Math.min(moments[0]?.at_s ?? 0, end - spanS);
  const x = (at) => ((100 * (at - start)) / (end - start)).toFixed(2);
  const lines = Object.keys(SCORES).map((name) => {
    const steps = moments.map((each, at) =>
      each[name] === null
        ? ""
        : `${(moments[at - 1]?.[name] ?? null) === null ? "M" : "L"}${x(each.at_s)} ${100 * (1 - each[name])}`,
    );
    return shape("path", { class: name, d: steps.join("") });
  });
  const mark =
    alertAtS === null || alertAtS < start ? [] : [shape("path", { class: "mark", d: `M${x(alertAtS)} -6V106` })];
  const frame = {
    class: "lines",
    viewBox: "0 -6 100 112",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Scores over time",
  };
  const keys = Object.entries(SCORES).map(([name, label]) =>
    element(
      "span",
      {},
      shape("svg", { viewBox: "0 0 16 4", "aria-hidden": true }, shape("path", { class: name, d: "M0 2H16" })),
      `${label} `,
      element("b", {}, scores[name]?.toFixed(2) ?? "–"),
    ),
  );
  return box("plot", shape("svg", frame, ...mark, ...lines), box("keys", keys));
}

export function fullPlot(moments, scores, alertAtS = null) {
  if (moments.length < 2) return null;
  const node = plot(moments, scores, { alertAtS });
  const marked = alertAtS === null ? "" : `The upright line is the alert, at ${alertAtS.toFixed(1)} s`;
  const axis = [`${moments[0].at_s.toFixed(1)} s`, marked, `${moments.at(-1).at_s.toFixed(1)} s`];
  node.firstChild.after(
    box(
      "axis note",
      axis.map((text) => element("span", {}, text)),
    ),
  );
  node.classList.add("tall");
  return node;
}
