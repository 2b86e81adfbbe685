const TROUBLE = {
  connecting: "Connecting. Nothing has arrived yet.",
  reconnecting: "The connection broke, and nothing is arriving. Trying again.",
  blocked: "The video does not get through. A firewall or a VPN may block it, so try another network. Trying again.",
};

/** Makes an `onstate` for `tap`, which says in `node` how the connection is. */
export const showConnection = (node, whenConnected) => (state) => {
  node.textContent = TROUBLE[state] ?? whenConnected;
  node.classList.toggle("problem", state === "blocked");
};
