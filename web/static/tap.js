// Forwards a video MediaStreamTrack to Unmask over WHIP, and connects again when that breaks. It imports nothing, so
// it can be copied into any application. docs/own-app.md says where to call it.

const WAITS_MS = [500, 1000, 2000, 3000];
const DISCONNECTED_FOR_MS = 2000;
const [REQUEST_MS, CONNECT_MS] = [10000, 10000];
const [IDLE_POLL_MS, PROMPT_POLL_MS] = [1000, 200];

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function iceServers(links) {
  const parameter = (text, name) => text.match(`${name}="((?:[^"\\\\]|\\\\.)*)"`)?.[1].replace(/\\(.)/g, "$1");
  return [...(links ?? "").matchAll(/<([^>]+)>((?:"(?:[^"\\]|\\.)*"|[^,"])*)/g)]
    .filter(([, , rest]) => parameter(rest, "rel") === "ice-server")
    .map(([, urls, rest]) => ({
      urls,
      username: parameter(rest, "username"),
      credential: parameter(rest, "credential"),
    }));
}

async function request(url, token, { headers, ...options }) {
  const response = await fetch(url, {
    ...options,
    headers: { ...headers, Authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(REQUEST_MS),
  }).catch(() => {
    throw new Error("The monitor cannot be reached.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The monitor failed (${response.status}).` }));
  throw Object.assign(new Error(detail[0]?.msg ?? detail), { status: response.status });
}

/** Resolves to "blocked" if the media never got through, and else to "reconnecting". */
function whenBroken(peer, onstate) {
  return new Promise((resolve) => {
    let outcome = "blocked";
    const broken = () => resolve(outcome);
    let timer = setTimeout(broken, CONNECT_MS);
    peer.onconnectionstatechange = () => {
      if (peer.connectionState === "connecting") return;
      clearTimeout(timer);
      if (peer.connectionState === "failed") broken();
      if (peer.connectionState === "disconnected") timer = setTimeout(broken, DISCONNECTED_FOR_MS);
      if (peer.connectionState !== "connected") return;
      outcome = "reconnecting";
      onstate?.("connected");
    };
    peer.getSenders()[0].transport.onstatechange = ({ target }) => target.state === "closed" && broken();
  });
}

async function connect(track, endpoint, token, { maxFramerate, maxBitrate, configuration, onstate }) {
  const servers = iceServers((await request(endpoint, token, { method: "OPTIONS" })).headers.get("Link"));
  const peer = new RTCPeerConnection({ iceServers: servers, ...configuration });
  try {
    const { sender } = peer.addTransceiver(track, {
      direction: "sendonly",
      sendEncodings: [{ maxFramerate, maxBitrate }],
    });
    // On a poor link a face needs its pixels more than its frames.
    await sender.setParameters({ ...sender.getParameters(), degradationPreference: "maintain-resolution" });
    const answered = peer.setLocalDescription().then(() =>
      request(endpoint, token, {
        method: "POST",
        headers: { "Content-Type": "application/sdp" },
        body: peer.localDescription.sdp,
      }),
    );
    const session = answered.then(({ headers }) => new URL(headers.get("Location"), endpoint));
    session.catch(() => {}); // `answered` throws the same below
    peer.onicecandidate = async ({ candidate }) => {
      if (!candidate?.candidate) return;
      const own = peer.localDescription.sdp.match(/^(a=ice-ufrag|a=ice-pwd|m=video|a=mid).*$/gm);
      const patch = async () => {
        const headers = {
          "Content-Type": "application/trickle-ice-sdpfrag",
          "If-Match": (await answered).headers.get("ETag"),
        };
        await request(await session, token, {
          method: "PATCH",
          headers,
          body: [...own, `a=${candidate.candidate}`, ""].join("\r\n"),
        });
      };
      await patch().catch(() => {}); // the monitor also learns an address from the checks that come from it
    };
    await peer.setRemoteDescription({ type: "answer", sdp: await (await answered).text() });
    return { peer, session: await session, broken: whenBroken(peer, onstate) };
  } catch (error) {
    peer.close();
    throw error;
  }
}

/** Shows prompts at the top of the page, which is where the camera is. */
function promptBanner(isGallery) {
  const make = (tag, cssText, ...children) => {
    const node = document.createElement(tag);
    node.style.cssText = cssText;
    node.append(...children);
    return node;
  };
  const banner = make(
    "div",
    "position: fixed; inset: 12px 12px auto; z-index: 2147483647; max-width: 640px; margin: auto; padding: 8px 16px;" +
      "color: #fff; background: #1c2f8a; border-radius: 12px; font: 600 24px/1.3 system-ui; text-align: center",
  );
  banner.role = "alert";
  const line = ({ participant, text, skip }) => {
    const style = "margin-top: 8px; padding: 6px 12px; color: #1c2f8a; background: #fff; font: 15px system-ui";
    const cannot = make("button", style, isGallery ? "They cannot do this" : "I cannot do this");
    cannot.onclick = () => skip().catch(() => {}); // the next prompt has come meanwhile
    const words = make("div", "", isGallery ? `${participant}: ${text}` : text);
    return make("div", "margin: 8px 0", words, ...(skip ? [cannot] : []));
  };
  return (prompts) => {
    banner.replaceChildren(...prompts.map(line));
    if (prompts.length) document.body.append(banner);
    else banner.remove();
  };
}

/** Calls `show` whenever the prompts change, until `sessionNow` gives no address. */
async function followPrompts(sessionNow, token, show) {
  let shown = "";
  for (let session; (session = sessionNow()); ) {
    const { items } = await request(`${session}/prompts`, token, {})
      .then((response) => response.json())
      .catch(() => ({ items: [] })); // a challenge does not outlive its connection
    const skipper = (id) => () => request(`${session}/prompts/${id}`, token, { method: "DELETE" });
    const ids = items.map(({ id }) => id).join();
    if (ids !== shown)
      show(items.map(({ id, participant, text, may_skip }) => ({ participant, text, skip: may_skip && skipper(id) })));
    shown = ids;
    await sleep(ids ? PROMPT_POLL_MS : IDLE_POLL_MS);
  }
  if (shown) show([]);
}

/**
 * Resolves once the monitor has accepted the track, to `stop()` and to `ended`, a promise of the error that ended it for
 * good, or of null. It leaves the track itself running. `onstate` is called with "connecting", with "connected" once
 * video gets through, with "blocked" while it does not, and with "reconnecting".
 * A challenge's prompts appear in a banner, or go to `onprompts`. If that is null, they are not fetched.
 */
export async function tap(track, options) {
  const { monitor = new URL(import.meta.url).origin, token, call, participant, claims, gallery, onstate } = options;
  // The monitor analyses five frames a second, and decoding many more would only cost it time.
  const { maxFramerate = 10, maxBitrate = gallery ? 8e6 : 2.5e6, configuration } = options;
  const { onprompts = promptBanner(gallery) } = options;
  if (track.kind !== "video") throw new Error("Only a video track can be checked.");
  if ([call, participant].some((name) => /^\s*\.{0,2}\s*$/.test(name)))
    throw new Error("A call and a participant each need a name that is more than dots or spaces.");
  const endpoint = new URL(`/whip/${encodeURIComponent(call)}/${encodeURIComponent(participant)}`, monitor);
  if (claims) endpoint.searchParams.set("claims", claims);
  if (gallery) endpoint.searchParams.set("gallery", "true");
  const open = () => connect(track, endpoint, token, { maxFramerate, maxBitrate, configuration, onstate });

  let [link, isStopped, wake] = [await open(), false];
  const stopped = new Promise((resolve) => (wake = resolve));
  const hangUp = ({ peer, session }) =>
    request(session, token, { method: "DELETE", keepalive: true })
      .catch(() => {}) // the monitor may have ended the session already
      .finally(() => peer.close());

  async function stop() {
    isStopped = true;
    wake();
    track.removeEventListener("ended", stop);
    removeEventListener("pagehide", stop);
    await hangUp(link);
  }

  async function reconnect(state) {
    link.peer.close();
    onstate?.(state);
    if (state === "blocked") await sleep(WAITS_MS[1]); // with no network at all, an attempt may fail at once
    // Two pages under one name would otherwise take the stream from each other for ever.
    await request(link.session, token, {}).catch((error) => error.status === 409 && Promise.reject(error));
    for (let tries = 0; !isStopped; tries++) {
      try {
        link = await open();
        return isStopped && hangUp(link);
      } catch (error) {
        if (error.status < 500 && error.status !== 429) throw error;
        await sleep(WAITS_MS[tries] ?? WAITS_MS.at(-1));
      }
    }
  }

  async function keep() {
    for (let state; (state = await Promise.race([stopped, link.broken])); ) await reconnect(state);
    return null;
  }

  track.addEventListener("ended", stop);
  addEventListener("pagehide", stop);
  onstate?.("connecting");
  if (onprompts) followPrompts(() => !isStopped && link.session, token, onprompts);
  return { stop, ended: keep().catch((error) => stop().then(() => error)) };
}
