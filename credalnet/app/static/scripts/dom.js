// Building the page. Text goes in as text nodes only, so a user's names never become markup.

export const $ = (id) => document.getElementById(id);

/** Make an element, as in h("p.quiet", { title: "…" }, "text", child). */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replace an element's children. Lists are spread, and anything falsy is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const option = (value, text = value) => h("option", { value }, text);

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => Number((100 * share).toPrecision(12));

/** Give one of the library's messages a capital and a full stop. */
export const sentence = (text) =>
  text.replace(/^[a-z]+ /, (s) => s[0].toUpperCase() + s.slice(1)).replace(/[^.?]$/, "$&.");

let toastTimer;

export function toast(text, ms = 3000 + 50 * text.length) {
  clearTimeout(toastTimer);
  $("toast").textContent = text;
  toastTimer = setTimeout(() => fill($("toast")), ms);
}

/** Show a dialog, and resolve to the label of the button pressed. The first is the safe one. */
export function choose(title, body, labels = ["Close"]) {
  const dialog = $("choice");
  const button = (label) => h("button", { onclick: () => dialog.close(label) }, label);
  const buttons = labels.map(button);
  fill(dialog, h("h2", {}, title), body, h("div.buttons", {}, buttons));
  dialog.returnValue = labels[0];
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
