// Signs in, and shows the view that the address names.
import { byId, empty, fill, problem } from "./dom.js";
import { signIn } from "./session.js";
import { openShell } from "./shell.js";
import { access, audit } from "./views/access.js";
import { alerts } from "./views/alerts.js";
import { approval, approvals } from "./views/approvals.js";
import { history } from "./views/history.js";
import { incident } from "./views/incident.js";
import { live } from "./views/live.js";
import { people } from "./views/people.js";
import { pulls } from "./views/pulls.js";
import { recording, recordings } from "./views/recordings.js";
import { watchlist } from "./views/watchlist.js";

const LISTS = new Map(
  Object.entries({ live, alerts, approvals, history, recordings, people, watchlist, pulls, access, audit }),
);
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
    content = await view({ id: Number(id), query: new URLSearchParams(query), signal, health });
  } catch (error) {
    content = problem(error.message);
  }
  if (signal.aborted) return;
  for (const each of document.querySelectorAll("dialog")) each.close();
  fill(byId("view"), content);
  document.title = [byId("view").querySelector("h1")?.textContent, "Unmask"].filter(Boolean).join(" · ");
  if (event) byId("view").focus({ preventScroll: true });
  scrollTo(0, 0);
}

openShell();
addEventListener("hashchange", show);
await show();
