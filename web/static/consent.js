import { element, panel } from "./dom.js";

/** What a participant is told before their camera is sent. */
export function whatIsAnalysed() {
  const points = [
    "Your camera's picture is sent to this organisation's Unmask service. No sound is sent.",
    "It compares your face with the photo of the person whom you claim to be, and looks for signs of a face swap or of a recording.",
    "No video is stored. The results are, under your name.",
    "If it raises an alert, a few pictures of your head and the numbers derived from them are kept as evidence, and compared with a watchlist and with other incidents.",
  ];
  return panel(
    "What is analysed",
    element(
      "ul",
      {},
      points.map((text) => element("li", {}, text)),
    ),
  );
}
