// The event socket. It emits `calls` (null while disconnected), `alert` for every change, and `news` for what should ring.
import { address, get, items, token } from "./session.js";

const SILENCE_MS = 3000;
const PAGE = 200;
const known = new Map();
const announced = new Set(); // the keys of alerts that the service could not store
let cursor = null; // every change up to this revision has been seen
let newestAtStart = 0;
let [onlyCall, leave] = [null, null];

const UNKNOWN = { totals: null, overloaded: false, problems: [], unstored: [] };
export const feed = Object.assign(new EventTarget(), { calls: undefined, ...UNKNOWN });
const emit = (type, detail) => feed.dispatchEvent(new CustomEvent(type, { detail }));

/** Until `signal` aborts. */
export const on = (type, handle, signal) => feed.addEventListener(type, ({ detail }) => handle(detail), { signal });

function absorb(alert, isLive) {
  const before = known.get(alert.id);
  if (before?.revision >= alert.revision) return;
  known.set(alert.id, { revision: alert.revision, kind: alert.kind });
  emit("alert", alert);
  const isFresh = alert.id > newestAtStart && (cursor !== null || isLive);
  if ((before ? before.kind !== alert.kind : isFresh) && alert.status === "open" && !alert.recording_id)
    emit("news", alert);
}

async function catchUp() {
  if (cursor === null) {
    const [newest] = await items("/api/alerts", { limit: 1 });
    [cursor, newestAtStart] = [newest?.revision ?? 0, newest?.id ?? 0];
  }
  for (let page = Array(PAGE); page.length === PAGE;) {
    page = await items("/api/alerts", { changed_after: cursor, limit: PAGE });
    for (const alert of page) absorb(alert, false);
    cursor = page.at(-1)?.revision ?? cursor;
  }
  emit("synced");
}

/** The service sends only so many participants, so a page that is about one call asks for that alone. */
export function watchOnly(call) {
  onlyCall = call;
  if (leave?.()) connect();
}

export function connect() {
  const hex = Array.from(new TextEncoder().encode(token()), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const url = address(`${location.origin.replace("http", "ws")}/api/events`, { call: onlyCall });
  const socket = new WebSocket(url, ["unmask", `bearer.${hex}`]);
  let silence = setTimeout(lost, 3 * SILENCE_MS);

  /** False if it was closed already. */
  function close() {
    if (!socket.onclose) return false;
    clearTimeout(silence);
    socket.onopen = socket.onclose = socket.onmessage = null;
    socket.close();
    return true;
  }

  async function lost() {
    if (!close()) return;
    Object.assign(feed, { calls: null, ...UNKNOWN });
    emit("calls", null);
    setTimeout(connect, 1000);
    await get("/api/me").catch((error) => error.status === 401 && location.reload());
  }

  leave = close;
  socket.onclose = lost;
  socket.onopen = () => catchUp().catch(lost);
  socket.onmessage = ({ data }) => {
    // The service reports several times a second, so silence means a dead link that the browser has not noticed.
    clearTimeout(silence);
    silence = setTimeout(lost, SILENCE_MS);
    const event = JSON.parse(data);
    if (event.type === "alert") absorb(event.alert, true);
    if (event.type === "calls") {
      const { items: calls, totals, overloaded, eased, problems, unstored } = event;
      Object.assign(feed, { calls, totals, overloaded, eased, problems, unstored });
      for (const each of unstored) if (!announced.has(each.key)) emit("news", each);
      for (const { key } of unstored) announced.add(key);
      emit("calls", calls);
    }
  };
}
