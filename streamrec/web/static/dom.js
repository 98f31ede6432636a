// DOM helpers. Strings are inserted only as text nodes; the Content Security Policy forbids innerHTML.

/** Create an element. `on…` attributes become listeners; false and nullish attributes and children are omitted. */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, children);
}

/** Replace the children of `element` and return it. A retained child keeps the keyboard focus. */
export function setChildren(element, ...children) {
  const focusedElement = document.activeElement;
  const newChildren = children.flat(Infinity).filter((child) => child !== false && child != null);
  const oldChildren = element.childNodes;
  const isUnchanged = newChildren.length === oldChildren.length
    && newChildren.every((child, index) => child === oldChildren[index]);
  if (isUnchanged) return element;
  element.replaceChildren(...newChildren);
  if (element.contains(focusedElement)) focusedElement.focus({ preventScroll: true });
  return element;
}

/** Create a button that ignores clicks while `onClick` is running. */
export function createButton(label, onClick, className = "") {
  const button = createElement("button", { type: "button", class: className }, label);
  button.addEventListener("click", () => runExclusively(button, onClick));
  return button;
}

/** Run `action` with `aria-busy` set on `element`. Do nothing if it is already set. */
export async function runExclusively(element, action) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = null;
  }
}

export const createLink = (label, href, className) => createElement("a", { class: className, href }, label);

export const createBackLink = (label, href) => createLink(`‹ ${label}`, href, "back-link");

export const createMutedText = (tag, ...children) => createElement(tag, { class: "muted" }, children);

export const createField = (label, control) =>
  createElement("label", { class: "field" }, createElement("span", {}, label), control);

export const createHeading = (title, ...actions) =>
  createElement("div", { class: "heading" },
    createElement("h1", {}, title),
    createElement("div", { class: "actions" }, actions));

export const createEmptyState = (title, description, ...actions) =>
  createElement("div", { class: "empty-state card" },
    createElement("h2", {}, title),
    createMutedText("p", description),
    createElement("div", { class: "actions" }, actions));

/** Resolve after `delayMs`, or as soon as `signal` is aborted. */
export function waitForTimeout(delayMs, signal) {
  return new Promise((resolve) => {
    const finishWaiting = () => {
      signal?.removeEventListener("abort", finishWaiting);
      resolve();
    };
    signal?.addEventListener("abort", finishWaiting);
    setTimeout(finishWaiting, delayMs);
  });
}
