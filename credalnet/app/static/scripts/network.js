// The cards and arcs of the network, and what a click or a key on them does.

import { onAnswers, paint, stateParts } from "./bars.js";
import { $, fill, h, option, toast } from "./dom.js";
import { findingOn, observedStates, toggle } from "./findings.js";
import { act, onChange, state } from "./server.js";
import { fit, goTo, isFar, reveal } from "./viewport.js";

/** The layout's cards by name, each with its element. */
let cards = new Map();

onChange((previous) => {
  if (JSON.stringify(previous?.layout) !== JSON.stringify(state.layout)) draw();
  for (const { name, states, element } of cards.values()) {
    const observed = observedStates(name);
    element.classList.toggle("observed", findingOn(name) !== undefined);
    element.classList.toggle("decision", state.decisions.includes(name));
    element.classList.toggle("target", name === state.target);
    element.firstChild.ariaPressed = name === state.target;
    element.querySelectorAll(".state").forEach((row, at) => {
      row.ariaPressed = observed.includes(states[at]);
    });
  }
  $("welcome").hidden = cards.size > 0 || state.text.trim() !== "";
  for (const id of ["find", "zoom-in", "zoom-out", "fit"]) $(id).disabled = !cards.size;
  $("key").hidden = !cards.size;
  $("key-decision").hidden = !state.decisions.length;
  $("key-utility").hidden = !state.layout.utilities.length;
});

onAnswers((names) =>
  names.forEach((name) => {
    if (cards.has(name)) paint(cards.get(name).element, name, "short");
  }),
);

function draw() {
  const { layout } = state;
  cards = new Map(layout.cards.map((card) => [card.name, { ...card, element: cardOf(card) }]));
  fill(
    $("cards"),
    [...cards.values()].map((card) => card.element),
  );
  fill($("utilities"), layout.utilities.map(utilityOf));
  fill($("arcs"), layout.arcs.map(arcOf));
  fill(
    $("names"),
    [...cards.keys()].sort().map((name) => option(name)),
  );
  $("cards").querySelector("button")?.removeAttribute("tabindex");
  fit(layout.size);
}

function cardOf({ name, states, box }) {
  // A state whose name cannot be read is not observed by a click, which zooms in instead.
  const button = (selector, action, attributes, ...children) => {
    const onclick = (event) => (isFar() ? goTo(box) : action(event));
    return h(selector, { tabindex: -1, onclick, ...attributes }, ...children);
  };
  const aim = () => act("aim", { target: name === state.target ? "" : name });
  const row = (each) =>
    button("button.state", (event) => toggle(name, each, event.shiftKey), {}, stateParts(each));
  const [, , width, height] = box;
  const largest = Math.min(0.42 * height, (1.25 * width) / Math.min(name.length, 16));
  const card = h(
    "div.card",
    { role: "group", "aria-label": name, "--largest": `${largest}px` },
    button("button.name", aim, { title: `Make ${name} the target` }, name),
    h("div.states", { tabindex: -1 }, states.map(row)),
  );
  place(card, name, box);
  card.onkeydown = (event) => move(event, box);
  card.addEventListener("focusin", ({ target }) => {
    // The whole network is one stop of the Tab key, and the arrows move within it.
    $("cards").querySelector("button:not([tabindex])")?.setAttribute("tabindex", -1);
    target.closest("button")?.removeAttribute("tabindex");
    if (target.matches(":focus-visible")) reveal(box);
    markArcs(name);
  });
  return card;
}

function utilityOf({ name, box }) {
  const onclick = () => $("policy-tab").click();
  const title = `Show the values of ${name}`;
  return place(h("button.utility", { tabindex: -1, title, onclick }, name), name, box);
}

function place(element, name, box) {
  const [left, top, width, height] = box.map((pixels) => `${pixels}px`);
  Object.assign(element.style, { left, top, width, height });
  element.onpointerenter = () => markArcs(name);
  element.onpointerleave = () => markArcs(null);
  return element;
}

function arcOf({ curve }) {
  const shape = (tag, attributes = {}) => {
    const element = document.createElementNS($("arcs").namespaceURI, tag);
    for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
    return element;
  };
  const [[fromX, fromY], [x, y]] = [curve.at(-4), curve.at(-1)];
  const degrees = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
  return fill(
    shape("g"),
    shape("path", { class: "curve", d: `M${curve[0]} C${curve.slice(1).join(" ")}` }),
    shape("path", {
      class: "head",
      d: "M0,0 l-9,-4.5 v9 z",
      transform: `translate(${x} ${y}) rotate(${degrees})`,
    }),
  );
}

function markArcs(name) {
  state.layout.arcs.forEach(({ ends }, at) => {
    $("arcs").children[at].classList.toggle("near", ends.includes(name));
  });
}

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Go to the next row of the card or, from its edge, to the nearest card in that direction. */
function move(event, [left, top]) {
  if (!(event.key in DIRECTIONS)) return;
  event.preventDefault();
  const [dx, dy] = DIRECTIONS[event.key];
  const rows = [...event.currentTarget.querySelectorAll("button")];
  const next = dy && rows[rows.indexOf(event.target) + dy];
  if (next) return next.focus();
  const distance = ({ box: [x, y] }) => {
    const [ahead, aside] = [(x - left) * dx + (y - top) * dy, (x - left) * dy + (y - top) * dx];
    return ahead > 0 ? ahead + 2 * Math.abs(aside) : Infinity;
  };
  const [nearest] = [...cards.values()].sort((a, b) => distance(a) - distance(b));
  if (distance(nearest) < Infinity) nearest.element.firstChild.focus();
}

function find() {
  const typed = $("find").value.trim(),
    names = [...cards.keys()];
  const holds = (name) => name.toLowerCase().includes(typed.toLowerCase());
  const [closest] = names.filter(holds).sort((a, b) => a.length - b.length);
  const card = cards.get(typed) ?? cards.get(closest);
  if (!typed) return;
  if (!card) return toast(`No variable has “${typed}” in its name.`);
  $("find").value = "";
  goTo(card.box);
  card.element.firstChild.focus();
}

$("find").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault(); // Or the key would go on to press the card that is found.
  find();
};
$("find").oninput = ({ inputType }) => {
  if (!inputType || inputType === "insertReplacementText") find(); // A name was picked from the list.
};
