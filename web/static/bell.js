// The sound and the desktop notification of a new alert.
import { VERDICTS } from "./cards.js";
import { element } from "./dom.js";
import { on } from "./feed.js";

const audio = new AudioContext();
const isMuted = () => localStorage.getItem("muted") === "yes";
const canAsk = () => window.Notification?.permission === "default";

function ring(pitches) {
  pitches.forEach((frequency, at) => {
    const start = audio.currentTime + 0.18 * at;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.25, start).exponentialRampToValueAtTime(0.001, start + 0.3);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.3);
  });
}

export function bell() {
  const node = element("button", { type: "button", className: "quiet" });
  // A browser plays nothing before the first click or key, and the label must not promise otherwise.
  const isReady = () => !isMuted() && audio.state === "running";
  const label = () => (node.textContent = isReady() ? (canAsk() ? "Notify me" : "Sound on") : "Turn sound on");
  node.onclick = async () => {
    const mutes = isReady() && !canAsk();
    localStorage.setItem("muted", mutes ? "yes" : "no");
    await Promise.all([audio.resume(), canAsk() && Notification.requestPermission()]);
    label();
  };
  for (const type of ["click", "keydown"]) addEventListener(type, () => audio.resume(), { once: true });
  audio.onstatechange = label;
  label();
  on("news", (alert) => {
    if (isReady()) ring(alert.severity === "high" ? [880, 660, 880] : [520]);
    if (window.Notification?.permission !== "granted") return;
    const body = `${alert.participant} in ${alert.call}`;
    new Notification(VERDICTS[alert.kind].label, {
      body,
      tag: `alert-${alert.id ?? alert.key}`,
      icon: "icon.svg",
    }).onclick = () => {
      focus();
      location.href = alert.id ? `/#/alerts/${alert.id}` : "/#/live";
    };
  });
  return node;
}
