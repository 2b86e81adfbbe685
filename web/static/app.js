// Signs in, and shows the view that the address names.
import { byId, empty, fill, problem } from "./dom.js";
import { roleNeeded } from "./pages.js";
import { may, signIn } from "./session.js";
import { openShell } from "./shell.js";
import { access } from "./views/access.js";
import { alerts } from "./views/alerts.js";
import { approval, approvals } from "./views/approvals.js";
import { audit } from "./views/audit.js";
import { verdictHistory } from "./views/history.js";
import { incident } from "./views/incident.js";
import { live } from "./views/live.js";
import { people } from "./views/people.js";
import { pulls } from "./views/pulls.js";
import { recording, recordings } from "./views/recordings.js";
import { watchlist } from "./views/watchlist.js";
import { webhooks } from "./views/webhooks.js";
import { workers } from "./views/workers.js";

const LISTS = new Map([
  ...Object.entries({ live, approvals, alerts, history: verdictHistory, recordings, people, watchlist }),
  ...Object.entries({ pulls, workers, webhooks, access, audit }),
]);
const ITEMS = new Map(Object.entries({ alerts: incident, approvals: approval, recordings: recording }));
const health = await signIn();
let leaving = new AbortController();

async function show(event) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.split("?");
  const [, name = "live", id] = path.split("/");
  const view = (id ? ITEMS : LISTS).get(name || "live") ?? (() => empty("There is no such page."));
  let content;
  try {
    if (!may(roleNeeded())) throw new Error(`This page is for the ${roleNeeded()} role.`);
    content = await view({ id: Number(id), query: new URLSearchParams(query), signal, health });
  } catch (error) {
    content = problem(error.message);
  }
  if (signal.aborted) return;
  for (const each of document.querySelectorAll("dialog")) each.close();
  fill(byId("view"), content);
  document.title = [byId("view").querySelector("h1")?.textContent, "Unmask"].filter(Boolean).join(" · ");
  const { scrolled = 0, followed } = history.state ?? {};
  const wayOut = [...byId("view").querySelectorAll("a")].find((each) => each.href === followed);
  if (event) (wayOut ?? byId("view")).focus({ preventScroll: true });
  scrollTo(0, scrolled);
}

// A view is drawn anew after Back, which is too late for the browser to put the reader where they were.
history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => {
  const followed = target.closest("a[href*='#/']")?.href;
  if (followed) history.replaceState({ scrolled: scrollY, followed }, "");
});

openShell();
addEventListener("hashchange", show);
await show();
