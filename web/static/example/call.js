// A call between two tabs of one browser. A BroadcastChannel stands in for an application's own signalling.
import { tap } from "../tap.js";

const form = document.querySelector("form");
const say = (text) => (document.querySelector("[role=status]").textContent = text);

async function join(name, token) {
  const camera = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720 } });
  const [peer, signalling] = [new RTCPeerConnection(), new BroadcastChannel("example call")];
  const send = (message) => signalling.postMessage({ from: name, ...message });
  let other;
  document.querySelector("#own").srcObject = camera;
  peer.addTrack(camera.getVideoTracks()[0], camera);
  peer.onicecandidate = ({ candidate }) => candidate && send({ candidate: candidate.toJSON() });

  peer.ontrack = ({ track, streams }) => {
    document.querySelector("#other").srcObject = streams[0];
    say(`You are talking to ${other}.`);
    if (!token) return;
    // The received track: what this side sees is what is checked, and the other side has no say in it.
    const onstate = (state) =>
      say(`You are talking to ${other}, whose video is ${state === "connected" ? "being" : "not being"} checked.`);
    tap(track, { token, call: "Example call", participant: other, onstate }).catch((error) =>
      say(`${other} is not being checked. ${error.message}`),
    );
  };

  signalling.onmessage = async ({ data: { from, description, candidate } }) => {
    other = from;
    if (candidate) return peer.addIceCandidate(candidate);
    if (description) await peer.setRemoteDescription(description);
    if (description?.type === "answer") return;
    await peer.setLocalDescription();
    send({ description: peer.localDescription.toJSON() });
  };
  say("Waiting for the other side.");
  send({});
  form.hidden = true;
}

form.onsubmit = (event) => {
  event.preventDefault();
  const { name, token } = Object.fromEntries(new FormData(form));
  join(name, token).catch((error) => say(error.message));
};
