// Buttons, forms, dialogs and lists that talk to the service, and say so when that fails.
import { box, element } from "./dom.js";

const toasts = element("div", { className: "toasts", role: "status" });
document.body.append(toasts);

// The second click of a double click lands on whatever the first one put under the pointer, and a held key repeats.
function ignoreRepeat(event) {
  const isRepeat = event.type === "click" ? event.detail > 1 : event.repeat && event.key === "Enter";
  if (!isRepeat || !event.target.closest("button, a, input") || event.target.closest(".repeats, input[type=checkbox]"))
    return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
for (const type of ["click", "keydown"]) addEventListener(type, ignoreRepeat, { capture: true });

/** It stays, whichever page is shown, until it is removed. */
export const lastingToast = (...children) => toasts.appendChild(box("toast", ...children));

export function toast(text, isProblem = false) {
  const node = lastingToast(element("p", { className: isProblem ? "problem" : "" }, text));
  setTimeout(() => node.remove(), isProblem ? 10000 : 5000);
}

/** `aria-disabled` holds off a second press and, unlike `disabled`, keeps the keyboard's focus. */
async function guarded(control, action, onProblem) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await action();
  } catch (error) {
    onProblem(error);
  }
  control.ariaDisabled = null;
}

export function button(label, action, className = "") {
  const node = element("button", { type: "button", className }, label);
  node.onclick = () => guarded(node, action, (error) => toast(error.message, true));
  return node;
}

/** `submit` is given the form's values, and the form. */
export function form(label, submit, ...children) {
  const trouble = element("p", { className: "problem", role: "alert" });
  const send = element("button", { className: "primary" }, label);
  const node = element("form", { className: "form" }, ...children, box("row", send), trouble);
  const labelOf = (name) => node.elements.namedItem(name)?.labels?.[0]?.firstChild.textContent;

  /** A form that was closed meanwhile cannot show it. */
  function report(error) {
    const text = error.explain?.(labelOf) ?? error.message;
    if (node.isConnected) trouble.textContent = text;
    else toast(text, true);
  }

  node.onsubmit = (event) => {
    event.preventDefault();
    trouble.textContent = "";
    guarded(send, () => submit(new FormData(node), node), report);
  };
  return node;
}

export function dialog(title, ...children) {
  const close = element("button", { type: "button", className: "close", ariaLabel: "Close" }, "×");
  const node = element(
    "dialog",
    { className: "card panel", ariaLabel: title },
    element("h2", {}, title),
    ...children,
    close,
  );
  close.onclick = () => node.close();
  node.addEventListener("close", () => node.remove());
  document.body.append(node);
  node.showModal();
  return node;
}

/** A form in a dialog, which closes once `submit` has worked. */
export function ask(title, label, submit, ...children) {
  const node = dialog(
    title,
    form(label, (values) => submit(values).then(() => node.close()), ...children),
  );
  return node;
}

/** Asks before `action` reverses or destroys something. The focus starts on Cancel, so a second Enter does no harm. */
export function confirm(title, label, action, ...children) {
  const node = ask(title, label, async (values) => action(values), ...children);
  const [send, cancel] = [node.querySelector(".primary"), button("Cancel", () => node.close())];
  send.classList.add("danger");
  send.after(cancel);
  cancel.focus();
  return node;
}

/** Runs `action` at most once in `milliseconds`, after the wait. */
export function throttled(action, milliseconds) {
  let timer = null;
  return () => {
    timer ??= setTimeout(() => {
      timer = null;
      action();
    }, milliseconds);
  };
}
