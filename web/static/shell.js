// What every signed-in page has: the navigation, the header, and the banner that says when verdicts cannot be trusted.
import { bell } from "./bell.js";
import { VERDICTS } from "./cards.js";
import { button } from "./controls.js";
import { box, element, link, setText } from "./dom.js";
import { connect, feed, on } from "./feed.js";
import { GROUPS, here } from "./pages.js";
import { may, me, signOut } from "./session.js";

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";

function flipTheme() {
  const isDark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.style.colorScheme = isDark ? "light" : "dark"));
}

/** On a narrow screen, `menu` opens it. */
function navigation() {
  const group = ([title, pages]) => {
    const links = pages.filter(([, , role]) => may(role)).map(([href, label]) => link(href, label));
    return links.length > 0 && element("div", { role: "group", ariaLabel: title }, element("span", {}, title), links);
  };
  const nav = element("nav", { ariaLabel: "Pages" }, Object.entries(GROUPS).map(group));
  const setOpen = (isOpen) => (menu.ariaExpanded = `${nav.classList.toggle("open", isOpen)}`);
  const menu = button("Menu", () => setOpen(menu.ariaExpanded !== "true"), "menu small repeats");
  const mark = () => {
    for (const each of nav.querySelectorAll("a"))
      each.ariaCurrent = each.getAttribute("href") === here() ? "page" : null;
    setOpen(false);
  };
  nav.onclick = ({ target }) => target.closest("a") && setOpen(false);
  addEventListener("hashchange", mark);
  mark();
  return { nav, menu };
}

/** The word in the header, and the sentences of the banner. */
function condition() {
  if (!feed.calls)
    return ["Disconnected", "Disconnected from the service; trying again. No verdict is shown until it is back."];
  const overload = feed.overloaded ? ["The service is overloaded. Some participants are not being checked."] : [];
  const word = feed.overloaded ? "Overloaded" : feed.problems.length ? "Not ready" : feed.eased ? "Busy" : "Connected";
  return [word, [...feed.problems, ...overload].join(" ")];
}

export function openShell() {
  const { nav, menu } = navigation();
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
    button("Theme", flipTheme, "quiet repeats"),
    who,
    button("Sign out", signOut, "quiet"),
  );
  // Where there is room, the banner lies within the header, so that no button moves when it comes or goes.
  const top = element("header", {}, skip, brand, banner, tools, menu);
  document.body.prepend(top, nav, spoken);
  document.body.classList.add("signed-in");
  // What the keyboard's focus scrolls to must end up below the header, whose height changes with the banner.
  new ResizeObserver(() => root.style.setProperty("--top", `${top.offsetHeight}px`)).observe(top);

  on("news", (alert) => (spoken.textContent = `New alert: ${VERDICTS[alert.kind].label}, ${alert.participant}`));
  on("calls", () => {
    const [word, trouble] = condition();
    setText(banner, trouble);
    setText(status, word);
    status.title = word === "Busy" ? "The service is near its limit, and checks steady faces half as often." : "";
    status.classList.toggle("busy", word === "Busy");
    status.classList.toggle("lost", Boolean(trouble));
  });
  connect();
}
