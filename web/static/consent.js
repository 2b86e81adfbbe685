import { element, panel } from "./dom.js";

/** What a participant is told before their camera is sent, or a host before the meeting is. */
export function whatIsAnalysed(isMeeting = false) {
  const points = [
    ...(isMeeting
      ? [
          "Everything in the tab or window that you choose is sent to this organisation's Unmask service. No sound is sent.",
          "It looks for each face among the enrolled people, and for signs of a face swap or of a recording.",
        ]
      : [
          "Your camera's picture is sent to this organisation's Unmask service. No sound is sent.",
          "It compares your face with the photo of the person whom you claim to be, and looks for signs of a face swap or of a recording.",
        ]),
    `No video is stored. The results are, under ${isMeeting ? "each person's" : "your"} name.`,
    "If an approval is asked for, prompts ask for a few moves of the head, and a few pictures of those are kept.",
    "If it raises an alert, a few pictures of the head and the numbers derived from them are kept as evidence, and compared with a watchlist and with other incidents.",
    ...(isMeeting ? [] : ["Where this organisation has chosen so, the whole picture at that moment is kept too."]),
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
