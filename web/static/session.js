// The token, signing in, and the calls to the service that carry it.
import { form } from "./controls.js";
import { box, element, field, input, note } from "./dom.js";
import { Refusal } from "./refusals.js";

const UNREACHABLE = "The service cannot be reached.";
const ROLES = ["ingest", "payments", "viewer", "analyst", "admin"];
const SIGN_IN_PROBLEMS = {
  unreachable: "The identity provider cannot be reached.",
  failed: "The sign-in did not succeed. Try again.",
  "no-role": "Your account has no role in Unmask. Ask an admin.",
};

// A participant's link is kept apart, so that an analyst who opens one stays signed in.
const STORED_AS = location.pathname === "/join.html" ? "link" : "token";
const fragment = () => new URLSearchParams(location.hash.slice(1));

export const token = () => sessionStorage.getItem(STORED_AS) ?? "";
export const me = {};
export const may = (role) => ROLES.indexOf(me.role) >= ROLES.indexOf(role);

const bearer = () => `Bearer ${token()}`;

export async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: bearer() };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  throw new Refusal(response.status, await response.json().catch(() => null));
}

/** Leaves out the values that are empty, and repeats the name of a list. */
export function address(path, values = {}) {
  const pairs = Object.entries(values)
    .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    .filter(([, value]) => value || value === 0);
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const get = async (path, values) => (await request(address(path, values))).json();
export const items = async (path, values) => (await get(path, values)).items;

export async function send(method, path, body) {
  const isRaw = body === undefined || body instanceof FormData || body instanceof Blob;
  const content = isRaw ? { body } : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await request(path, { method, ...content });
  return response.status === 204 ? null : response.json();
}

/** Posts a large file. `fetch` cannot say how much of it has gone, so `onProgress` gets that share from here. */
export function sendFile(path, file, onProgress, signal) {
  const post = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  return new Promise((resolve, reject) => {
    post.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    post.onload = () => (post.status < 300 ? resolve(post.response) : reject(new Refusal(post.status, post.response)));
    post.onerror = () => reject(new Error(UNREACHABLE));
    post.onabort = () => reject(signal.reason);
    signal.onabort = () => post.abort();
    post.open("POST", path);
    post.setRequestHeader("Authorization", bearer());
    post.send(file);
  });
}

export const download = async (path, name) => save(await (await request(path)).blob(), name);

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Moves a token out of the address, and returns what went wrong with a sign-in, if anything did. */
export function takeLinkedToken() {
  const linked = fragment();
  if (linked.has("token")) sessionStorage.setItem(STORED_AS, linked.get("token"));
  if (linked.has("token") || linked.has("problem")) {
    history.replaceState(null, "", location.pathname + (sessionStorage.getItem("wanted") ?? ""));
    sessionStorage.removeItem("wanted");
  }
  return SIGN_IN_PROBLEMS[linked.get("problem")] ?? "";
}

// A link that is pasted into an open tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", (event) => {
  if (!fragment().has("token")) return;
  event.stopImmediatePropagation();
  location.reload();
});

async function identify() {
  const caller = await get("/api/me").catch((error) => {
    throw error.status === 401 ? new Error("That token is not valid.") : error;
  });
  if (caller.role === "ingest") throw new Error("That token can only publish video.");
  if (caller.role === "payments") throw new Error("That token is for a payment program.");
  Object.assign(me, caller);
}

export async function signIn() {
  let problem = takeLinkedToken();
  const health = await fetch("/healthz").then(
    (response) => response.json(),
    () => ({}),
  );
  if (token()) await identify().catch((error) => (problem ||= error.message));
  if (me.role) return health;
  const provider = element("a", { href: "/auth/login", className: "button primary" }, "Sign in with your organisation");
  provider.onclick = () => sessionStorage.setItem("wanted", location.hash);
  await new Promise((resolve) => {
    const byToken = form(
      "Sign in",
      async (values) => {
        sessionStorage.setItem(STORED_AS, values.get("token").trim());
        await identify();
        resolve(card.remove());
      },
      field("Access token", input("token", { type: "password", required: true })),
      note("The service prints the first one when it first starts."),
    );
    byToken.querySelector(".problem").textContent = problem;
    const brand = box("brand", element("img", { src: "icon.svg", alt: "" }), element("h1", {}, "Unmask"));
    const card = box("card panel narrow", brand, health.sign_in === "oidc" && provider, byToken);
    document.body.prepend(card);
    card.querySelector("a, input").focus();
  });
  return health;
}

export async function signOut() {
  await send("DELETE", "/api/me").catch(() => {}); // the page forgets the token either way
  sessionStorage.clear();
  location.reload();
}
