// The page's header, the token, and the calls to the service that carry it.
import { element } from "./dom.js";

const SILENCE_MS = 3000;
const status = element("span", { id: "connection", className: "status", role: "status" });
const link = (href, text) => element("a", { href, ariaCurrent: location.pathname === href ? "page" : null }, text);
document.body.prepend(
  element(
    "header",
    {},
    element("img", { src: "icon.svg", alt: "" }),
    element("h1", {}, "Unmask"),
    element("nav", {}, link("/", "Dashboard"), link("/webcam.html", "Webcam")),
    status,
  ),
);

const token = () => sessionStorage.getItem("token") ?? "";

export async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${token()}` };
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  const { detail } = await response.json();
  throw Object.assign(new Error(detail[0]?.msg ?? detail), { status: response.status });
}

function askForToken(problem) {
  const input = element("input", { id: "token", type: "password", required: true, autocomplete: "off" });
  const form = element(
    "form",
    { className: "card form sign-in" },
    element("label", { htmlFor: "token" }, "Access token"),
    input,
    element("button", {}, "Sign in"),
    element("p", { className: "note" }, problem || "The service prints it on its first start."),
  );
  document.body.append(form);
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value.trim());
      form.remove();
      resolve();
    };
  });
}

export async function signIn() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    sessionStorage.setItem("token", linked);
    history.replaceState(null, "", location.pathname);
  }
  let problem = "";
  for (;;) {
    if (!token() || problem) await askForToken(problem);
    try {
      await request("/api/alerts?limit=1");
      document.body.classList.add("signed-in");
      return;
    } catch (error) {
      problem = error.status === 401 ? "That token is not valid." : `Could not sign in: ${error.message}`;
    }
  }
}

/** Keeps the event socket open. `onLost` must take down whatever could be mistaken for a present verdict. */
export function listen({ onOpen, onCalls, onAlert, onLost }) {
  const hex = Array.from(new TextEncoder().encode(token()), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/events`, ["unmask", `bearer.${hex}`]);
  let silence;
  const lost = () => {
    clearTimeout(silence);
    socket.onopen = socket.onclose = socket.onmessage = null;
    socket.close();
    Object.assign(status, { textContent: "Disconnected; trying again", className: "status lost" });
    onLost();
    setTimeout(() => listen({ onOpen, onCalls, onAlert, onLost }), 1000);
  };
  socket.onclose = lost;
  socket.onopen = () => {
    Object.assign(status, { textContent: "Connected", className: "status" });
    onOpen?.().catch(() => socket.close());
  };
  socket.onmessage = ({ data }) => {
    // The service reports several times a second, so silence means a dead link that the browser has not noticed.
    clearTimeout(silence);
    silence = setTimeout(lost, SILENCE_MS);
    const event = JSON.parse(data);
    if (event.type === "calls") onCalls(event.items);
    if (event.type === "alert") onAlert?.(event.alert);
  };
}
