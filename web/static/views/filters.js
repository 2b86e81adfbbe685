import { throttled } from "../controls.js";
import { element } from "../dom.js";

/** A row of fields whose values live in the address, so that a reload or the back button keeps them. */
export function filters(query, onChange, ...fields) {
  const node = element("form", { className: "filters", role: "search" }, fields);
  for (const control of node.elements) control.value = query.get(control.name) ?? "";
  const values = () => Object.fromEntries([...new FormData(node)].filter(([, value]) => value));
  node.oninput = throttled(() => {
    if (!node.isConnected) return;
    history.replaceState(null, "", `${location.hash.split("?")[0]}?${new URLSearchParams(values())}`);
    onChange();
  }, 200);
  node.onsubmit = (event) => event.preventDefault();
  return { node, values, isSet: () => Object.keys(values()).length > 0 };
}
