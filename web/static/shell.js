// What every signed-in page has: the header, and the banner that says when verdicts cannot be trusted.
import { bell } from "./bell.js";
import { VERDICTS } from "./cards.js";
import { button } from "./controls.js";
import { box, element, link } from "./dom.js";
import { connect, feed, on } from "./feed.js";
import { may, me, signOut } from "./session.js";

const PAGES = [
  ["/#/live", "Live", "viewer"],
  ["/meeting.html", "Meeting", "analyst"],
  ["/#/alerts", "Alerts", "viewer"],
  ["/#/approvals", "Approvals", "viewer"],
  ["/#/history", "History", "viewer"],
  ["/#/recordings", "Recordings", "viewer"],
  ["/#/people", "People", "viewer"],
  ["/#/watchlist", "Watchlist", "viewer"],
  ["/#/pulls", "Streams", "admin"],
  ["/webcam.html", "Webcam", "admin"],
  ["/#/access", "Access", "admin"],
  ["/#/audit", "Audit", "admin"],
];
const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";

function flipTheme() {
  const isDark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.style.colorScheme = isDark ? "light" : "dark"));
}

export function openShell() {
  const links = PAGES.filter(([, , role]) => may(role)).map(([href, label]) => link(href, label));
  const status = element("span", { id: "connection", className: "status" }, "Connecting");
  const banner = element("p", { id: "banner", className: "banner", role: "alert" });
  const spoken = element("p", { className: "unseen", role: "alert" });
  const who = element("span", { className: "note who" }, me.name === me.role ? me.name : `${me.name}, ${me.role}`);
  const skip = button("Skip to the content", () => document.querySelector("main").focus(), "skip");
  const brand = box("brand", element("img", { src: "icon.svg", alt: "" }), element("strong", {}, "Unmask"));
  const tools = box(
    "row tools",
    status,
    bell(),
    button("Theme", flipTheme, "quiet"),
    who,
    button("Sign out", signOut, "quiet"),
  );
  document.body.prepend(
    box("top", element("header", {}, skip, brand, element("nav", { ariaLabel: "Pages" }, links), tools), banner),
    spoken,
  );
  document.body.classList.add("signed-in");

  const mark = () => {
    const here = location.pathname === "/" ? `/#/${location.hash.split(/[/?]/)[1] || "live"}` : location.pathname;
    for (const each of links) each.ariaCurrent = each.getAttribute("href") === here ? "page" : null;
    links.find((each) => each.ariaCurrent)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  addEventListener("hashchange", mark);
  mark();
  on("news", (alert) => (spoken.textContent = `New alert: ${VERDICTS[alert.kind].label}, ${alert.participant}`));
  on("calls", (calls) => {
    const overload = feed.overloaded ? "The service is overloaded. Some participants are not being checked." : "";
    const trouble = calls
      ? overload
      : "Disconnected from the service; trying again. No verdict is shown until it is back.";
    if (banner.textContent !== trouble) banner.textContent = trouble;
    status.textContent = calls ? (overload ? "Overloaded" : feed.eased ? "Busy" : "Connected") : "Disconnected";
    status.title = calls && feed.eased ? "The service is near its limit, and checks steady faces half as often." : "";
    status.classList.toggle("busy", Boolean(status.title));
    status.classList.toggle("lost", Boolean(trouble));
  });
  connect();
}
