// Offering the names and words that fit at the caret. The server alone decides what a line means.

import { $, fill, h } from "./dom.js";
import { caret, rangeOf } from "./editor.js";
import { state } from "./server.js";

const text = $("text"),
  list = $("completions");
const MOST = 50;
const NAME = String.raw`"(?:[^"]|"")*"|[^\s,|()=!"]+`;
const BEGUN = String.raw`"[^"]*|[^\s,|()=!"]*`;
const STATE_NEXT = new RegExp(String.raw`(${NAME})\s*!?=\s*(?:(?:${NAME})\s+or\s+)*(${BEGUN})$`);
const NAME_NEXT = new RegExp(String.raw`(?:^|[\s,|(])(${BEGUN})$`);
const VERBS = ["raises", "lowers", "has no effect on"];
const PHRASES = ["at least", "at most", "between", "more likely than", "less likely than"];

let offers = [],
  begun = "",
  selected = 0;

/** Return the word that has been begun, and pairs of what could stand there and a hint. */
function candidates(before) {
  const quoted = new Map(state.quoted),
    written = (name) => quoted.get(name) ?? name;
  const cardNamed = (name) => state.layout.cards.find((card) => written(card.name) === name);
  const names = state.layout.cards.map((card) => card.name);
  const outline = before.replace(/"[^"]*"/g, (name) => "_".repeat(name.length));
  if (/[#:]|^\s*(variable|parameter)s?\s/.test(outline)) return ["", []];
  // Brackets that are closed within an event, and those that are still open, do not end it.
  const flat = outline.replace(/(?<!\b(?:P|odds|strength|leak))\([^()]*\)?/gi, (part) =>
    part.replace(/[()]/g, " "),
  );
  const opening = /(?<=\b(?:P|odds|strength|leak))\([^()]*$/i.exec(flat);
  const stateNext = STATE_NEXT.exec(before),
    owner = stateNext && cardNamed(stateNext[1]);
  if (owner) return [stateNext[2], owner.states.map((each) => [written(each)])];
  if (opening) {
    const inside = before.slice(opening.index + 1);
    const child = opening[0].includes("|") && cardNamed(new RegExp(NAME).exec(inside)?.[0]);
    // Any variable may be a condition, but the parents that are still missing come first.
    const fitting = [...new Set([...(child?.parents ?? []), ...names])].filter(
      (name) => !child || (name !== child.name && !inside.includes(` ${written(name)}=`)),
    );
    if (!/([(|,]|\b(and|or|not)\s)\s*("[^"]*|[^\s,|()]*)$/.test(before)) return ["", []];
    return [NAME_NEXT.exec(inside)?.[1] ?? "", fitting.map((name) => [`${written(name)}=`])];
  }
  const words = /\)\s+is\s+(?:at (?:least|most)\s+|.*\sto\s+)?([a-z ]*)$/i.exec(before);
  if (words) return [words[1], [...state.words, ...PHRASES.map((phrase) => [phrase])]];
  if (outline.includes("(")) return ["", []];
  const word = NAME_NEXT.exec(before)?.[1] ?? "";
  const followsName = cardNamed(before.slice(0, before.length - word.length).trim());
  return [word, (followsName ? VERBS : names.map(written)).map((each) => [each])];
}

function offer(isAsked) {
  const { line, before } = caret();
  const [word, pairs] = candidates(before);
  const plain = (each) => each.toLowerCase().replace(/^"/, "");
  const isWanted = isAsked || word || /[(=]$|[|,] $|\bis $/.test(before);
  const isAtEnd = !/[\p{L}\p{N}]/u.test(text.value[text.selectionEnd] ?? "");
  // A word that is already whole gets no list, so that Enter ends the line.
  const isWhole = pairs.some(([each]) => each === word.trim());
  const fitting = pairs.filter(([each]) => plain(each).startsWith(plain(word)));
  [begun, offers] = [word, isWanted && isAtEnd && !isWhole ? fitting.slice(0, MOST) : []];
  if (!offers.length) return close();
  const item = ([each, hint], at) => {
    const onpointerdown = (event) => (event.preventDefault(), accept(at));
    return h(
      "li",
      { role: "option", id: `offer-${at}`, onpointerdown },
      h("span.label", {}, each),
      h("span.quiet", {}, hint),
    );
  };
  fill(list, offers.map(item)).hidden = false;
  select(0);
  placeAt(line, before.length);
}

function placeAt(line, column) {
  const box = rangeOf(line, column - 1, column).getBoundingClientRect();
  const anchor = box.height ? box : $("lines").children[line].getBoundingClientRect();
  const fitsBelow = anchor.bottom + list.offsetHeight < innerHeight;
  list.style.left = `${Math.min(anchor.left, innerWidth - list.offsetWidth - 8)}px`;
  list.style.top = `${fitsBelow ? anchor.bottom + 2 : anchor.top - list.offsetHeight - 2}px`;
}

function select(at) {
  selected = (at + offers.length) % offers.length;
  [...list.children].forEach((item, index) => (item.ariaSelected = index === selected));
  list.children[selected].scrollIntoView({ block: "nearest" });
  text.setAttribute("aria-activedescendant", `offer-${selected}`);
}

function accept(at) {
  text.setRangeText(offers[at][0], text.selectionStart - begun.length, text.selectionEnd, "end");
  text.dispatchEvent(new InputEvent("input", { inputType: "insertText" }));
}

function close() {
  list.hidden = true;
  text.removeAttribute("aria-activedescendant");
}

const KEYS = {
  ArrowDown: () => select(selected + 1),
  ArrowUp: () => select(selected - 1),
  Enter: () => accept(selected),
  Tab: () => accept(selected),
  Escape: close,
};

text.addEventListener("keydown", (event) => {
  const handler =
    event.ctrlKey && event.key === " " ? () => offer(true) : !list.hidden && KEYS[event.key];
  if (event.isComposing || !handler) return close();
  event.preventDefault();
  handler();
});
text.addEventListener("input", ({ inputType }) =>
  inputType === "insertText" ? offer(false) : close(),
);
text.addEventListener("blur", close);
text.addEventListener("pointerdown", close);
$("editor").addEventListener("wheel", close, { passive: true });
