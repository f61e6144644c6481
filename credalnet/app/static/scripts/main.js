// Joins the parts: the order of the work after a change, the tabs, and the keys.

import { startSolving } from "./bars.js";
import { observations, policy } from "./decisions.js";
import { $, fill, h } from "./dom.js";
import { flush } from "./editor.js";
import "./completion.js";
import { save } from "./files.js";
import "./network.js";
import "./problems.js";
import questions from "./questions.js";
import robustness from "./robustness.js";
import { act, onChange, refresh, state } from "./server.js";
import table from "./table.js";
import { fit, zoomBy } from "./viewport.js";

const panels = { questions, observations, policy, table, robustness };
const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => tab.getAttribute("aria-controls");
const cancelPanels = () => Object.values(panels).forEach((panel) => panel.cancel());
let openPanel;

onChange(async (previous) => {
  $("undo").disabled = !state.canUndo;
  $("redo").disabled = !state.canRedo;
  $("policy-tab").hidden = !state.decisions.length && !state.layout.utilities.length;
  if ($("policy-tab").hidden && openPanel === "policy") openTab("sentences");
  if (previous?.version === state.version) return;
  cancelPanels();
  await startSolving(); // The bars come first.
  panels[openPanel]?.show();
});

function openTab(id) {
  sessionStorage.tab = openPanel = id;
  for (const tab of tabs) {
    const isOpen = panelOf(tab) === id;
    Object.assign(tab, { ariaSelected: isOpen, tabIndex: isOpen ? 0 : -1 });
    $(panelOf(tab)).hidden = !isOpen;
  }
  cancelPanels();
  if (state) panels[id]?.show();
}

const sideways = (event) => ({ ArrowLeft: -1, ArrowRight: 1 })[event.key];

tabs.forEach((tab) => {
  tab.onclick = () => openTab(panelOf(tab));
  tab.onkeydown = (event) => {
    if (!sideways(event)) return;
    const shown = tabs.filter((each) => !each.hidden);
    const next = shown.at((shown.indexOf(tab) + sideways(event)) % shown.length);
    next.focus();
    next.click();
  };
});

const setSide = (pixels) => document.body.style.setProperty("--side", `${pixels}px`);
const splitter = $("splitter");
splitter.onpointerdown = (event) => splitter.setPointerCapture(event.pointerId);
splitter.onpointermove = (event) =>
  splitter.hasPointerCapture(event.pointerId) && setSide(innerWidth - event.clientX);
splitter.onkeydown = (event) =>
  sideways(event) && setSide(splitter.nextElementSibling.offsetWidth - 40 * sideways(event));

const root = document.documentElement;
root.dataset.theme = sessionStorage.theme ?? "";
$("theme").onclick = () => {
  const current =
    root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  sessionStorage.theme = root.dataset.theme = current === "dark" ? "light" : "dark";
};

$("help").onclick = () => {
  fill(
    $("guide-words"),
    state.words.map(([words, range]) => [h("dt", {}, words), h("dd", {}, range)]),
  );
  $("guide").showModal();
};

const undo = ($("undo").onclick = () => (flush(), act("undo")));
const redo = ($("redo").onclick = () => (flush(), act("redo")));

const PLAIN_KEYS = {
  "/": () => $("find").focus(),
  "+": () => zoomBy(1.3),
  "=": () => zoomBy(1.3),
  "-": () => zoomBy(1 / 1.3),
  0: () => fit(),
  "?": () => $("help").click(),
};

function shortcut({ key, ctrlKey, metaKey, shiftKey, altKey, target }) {
  if (altKey || document.querySelector("dialog[open]")) return null;
  if (!ctrlKey && !metaKey)
    return target.matches("input, textarea, select") ? null : PLAIN_KEYS[key];
  // A small field keeps its own undo.
  const history = target.matches("#find, #asked input")
    ? {}
    : { z: shiftKey ? redo : undo, y: redo };
  return { s: () => save(), ...history }[key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  const action = shortcut(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("focus", refresh); // Another window may have changed the model.

openTab(sessionStorage.tab ?? "sentences");
refresh();
