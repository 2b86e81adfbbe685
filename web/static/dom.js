export const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, so names never turn into markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}
