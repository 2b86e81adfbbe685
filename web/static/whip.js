import { address, request } from "./session.js";

/** Sends a video track to the monitor. Resolves to `hangUp`, and to `lost`, a promise of the connection's end. */
export async function publish(track, { call, participant, claims }) {
  const peer = new RTCPeerConnection({ iceServers: [] });
  // The monitor analyses five frames a second, and decoding the rest would only cost it time.
  peer.addTransceiver(track, { direction: "sendonly", sendEncodings: [{ maxFramerate: 10 }] });
  try {
    await peer.setLocalDescription();
    const path = `/whip/${encodeURIComponent(call)}/${encodeURIComponent(participant)}`;
    const response = await request(address(path, { claims }), {
      method: "POST",
      headers: { "Content-Type": "application/sdp" },
      body: peer.localDescription.sdp,
    });
    await peer.setRemoteDescription({ type: "answer", sdp: await response.text() });
    const hangUp = () =>
      request(response.headers.get("Location"), { method: "DELETE", keepalive: true })
        .catch(() => {}) // the service may have ended the session already
        .finally(() => peer.close());
    const lost = new Promise((resolve) => {
      peer.onconnectionstatechange = () => peer.connectionState === "failed" && resolve(peer.close());
      peer.getSenders()[0].transport.onstatechange = ({ target }) => target.state === "closed" && resolve(peer.close());
    });
    return { hangUp, lost };
  } catch (error) {
    peer.close();
    throw error;
  }
}
