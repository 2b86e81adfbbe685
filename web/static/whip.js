import { request } from "./session.js";

/** Sends a video track to the monitor. Resolves to a function that hangs up. */
export async function publish(track, { call, participant, claims }) {
  const peer = new RTCPeerConnection({ iceServers: [] });
  // The monitor analyses five frames a second, and decoding the rest would only cost it time.
  peer.addTransceiver(track, { direction: "sendonly", sendEncodings: [{ maxFramerate: 10 }] });
  try {
    await peer.setLocalDescription();
    const path = `/whip/${encodeURIComponent(call)}/${encodeURIComponent(participant)}`;
    const response = await request(`${path}?${new URLSearchParams({ claims })}`, {
      method: "POST",
      headers: { "Content-Type": "application/sdp" },
      body: peer.localDescription.sdp,
    });
    await peer.setRemoteDescription({ type: "answer", sdp: await response.text() });
    return () =>
      request(response.headers.get("Location"), { method: "DELETE", keepalive: true })
        .catch(() => {}) // the service may have ended the session already
        .finally(() => peer.close());
  } catch (error) {
    peer.close();
    throw error;
  }
}
