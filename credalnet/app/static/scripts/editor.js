// The sentences. A text area takes the keys, and a copy of its lines beneath it shows them.

import { $, choose, h } from "./dom.js";
import { act, latest, onChange, state } from "./server.js";

const text = $("text"),
  lines = $("lines");
const DRAFT = `draft of ${location.pathname}`;
const PAUSE_MS = 25,
  NEW_THOUGHT_MS = 4000;
const STYLED = /("[^"]*"|#.*|\b(?:P|strength|leak)\([^()#]*\))/;

let shown = [],
  gesture = "",
  timer,
  typedAt = -Infinity,
  thoughtAt;
/** The server's text when the typing began, for as long as the server lacks some of it. */
let typedOver = null;

export const msSinceTyping = () => performance.now() - typedAt;

/** Return the caret's line, counted from 0, and the text before the caret on that line. */
export function caret() {
  const before = text.value.slice(0, text.selectionStart).split("\n");
  return { line: before.length - 1, before: before.at(-1) };
}

/** Return the range of a line's characters from one column on, or up to another. */
export function rangeOf(line, start, end = Infinity) {
  const range = new Range(),
    walker = document.createTreeWalker(lines.children[line], NodeFilter.SHOW_TEXT);
  range.selectNodeContents(lines.children[line]);
  for (let at = 0, node; (node = walker.nextNode()); at += node.length) {
    if (start >= at) range.setStart(node, Math.min(start - at, node.length));
    if (end >= at) range.setEnd(node, Math.min(end - at, node.length));
  }
  return range;
}

function lineOf(line) {
  const styled = (part) => {
    const kind = part.startsWith("#") ? "comment" : /^\w+\(.*\)$/.test(part) ? "probability" : null;
    return kind ? h(`span.${kind}`, {}, part) : part;
  };
  return h("div", {}, line.split(STYLED).map(styled));
}

/** Redraw the lines that have changed, and return the last of them. */
function mirror() {
  const next = text.value.split("\n"),
    most = Math.min(shown.length, next.length);
  let head = 0,
    tail = 0;
  while (head < most && shown[head] === next[head]) head++;
  while (head + tail < most && shown.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const following = lines.children[shown.length - tail] ?? null;
  for (const old of [...lines.children].slice(head, shown.length - tail)) old.remove();
  for (const line of next.slice(head, next.length - tail))
    lines.insertBefore(lineOf(line), following);
  shown = next;
  return Math.max(next.length - tail - 1, 0);
}

/** Put the caret at a place, counted from 1. */
export function goToLine(line, column = 1) {
  document.querySelector("[aria-controls=sentences]").click();
  const offset = shown.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, column - 1);
  text.setSelectionRange(offset, offset);
  text.focus({ preventScroll: true });
  lines.children[line - 1]?.scrollIntoView({ block: "nearest" });
}

/** Mark lines, each { line, column }, as faulty. */
export function mark(places) {
  const known = places.filter(({ line }) => line && line <= shown.length);
  for (const old of lines.querySelectorAll(".faulty")) old.classList.remove("faulty");
  for (const { line } of known) lines.children[line - 1].classList.add("faulty");
  const ranges = known
    .filter(({ column }) => column)
    .map(({ line, column }) => rangeOf(line - 1, column - 1));
  // The list of problems has just taken room from the editor.
  if (known.length && document.activeElement === text)
    lines.children[caret().line].scrollIntoView({ block: "nearest" });
  CSS.highlights?.set("fault", new Highlight(...ranges));
}

let sent = null;
const send = latest("write", () => ({ text: (sent = text.value), gesture }));

/** Send what has been typed now. Other actions call this first, so that they come after it. */
export function flush() {
  clearTimeout(timer);
  if (typedOver === null) return;
  send().catch((error) => {
    if (error.kind !== "behind") throw error;
    if (state.text === typedOver) flush(); // The other window has left the sentences alone.
  });
}

text.addEventListener("input", (event) => {
  mirror();
  typedOver ??= state.text;
  if (msSinceTyping() > NEW_THOUGHT_MS && !state.faults.length && !state.conflict)
    thoughtAt = Date.now();
  typedAt = performance.now();
  // Typing on one line is one step to undo, and the Enter that ends the line belongs to it.
  const isKey = /^(insertText|insertCompositionText|deleteContent)/.test(
    event.inputType ?? "insertText",
  );
  if (event.inputType !== "insertLineBreak")
    gesture = isKey ? `line ${caret().line} at ${thoughtAt}` : "";
  clearTimeout(timer);
  timer = setTimeout(flush, PAUSE_MS);
});

onChange((previous) => {
  $("base").hidden = state.isAllText;
  text.placeholder = example();
  if (!previous) return restoreDraft();
  if (typedOver === null) return show(state.text, previous);
  if (state.text === text.value) typedOver = null;
  else if (state.text === sent) typedOver = sent;
  else if (state.text !== typedOver) resolveClash();
});

function show(value, previous) {
  if (text.value === value) return;
  text.value = value;
  const last = mirror(),
    isSameModel = previous?.name === state.name;
  const offset = isSameModel ? shown.slice(0, last + 1).join("\n").length : 0;
  text.setSelectionRange(offset, offset);
  lines.children[isSameModel ? last : 0].scrollIntoView({ block: "nearest" });
}

async function resolveClash() {
  if ($("choice").open) return;
  const body = h("p", {}, "While you typed here, the sentences were changed in another window.");
  const chosen = await choose("Which sentences should stay?", body, ["Mine", "The other window's"]);
  typedOver = chosen === "Mine" ? state.text : null;
  gesture = "";
  if (chosen === "Mine") flush();
  else show(state.text);
}

// Keys that the server has not yet seen outlast a reload.
addEventListener("pagehide", () => {
  if (typedOver !== null) sessionStorage.setItem(DRAFT, text.value);
});

function restoreDraft() {
  const draft = sessionStorage.getItem(DRAFT);
  sessionStorage.removeItem(DRAFT);
  mirror();
  show(draft ?? state.text);
  if (text.value !== state.text) typedOver = state.text;
  flush();
}

function example() {
  if (!state.isAllText) return "Add a sentence here.";
  return (
    "Or type a model here, such as:\n\nvariables smoke, lung: yes, no\nsmoke -> lung\n" +
    "P(smoke=yes) is 20% to 30%\nP(lung=yes | smoke=no) is very unlikely\nsmoke raises lung"
  );
}

$("spell-out").onclick = () => act("spell_out");
