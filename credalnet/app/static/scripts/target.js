// The target's answer, in large, with its bounds before the last change.

import { answers, earlier, onAnswers, paint, stateParts } from "./bars.js";
import { $, fill, h, option } from "./dom.js";
import { act, onChange, state } from "./server.js";

export const targetCard = () => state.layout.cards.find((card) => card.name === state.target);

/** Of more states than this, the likeliest come first. */
const STATES_IN_SIGHT = 7;
const remarks = h("div.quiet");
let drawn;

onChange(() => {
  const names = state.layout.cards.map((card) => card.name);
  $("question").hidden = !names.length;
  fill(
    $("target"),
    option("", "Choose here, or click a name"),
    names.map((name) => option(name)),
  );
  $("target").value = state.target ?? "";
  const states = targetCard()?.states ?? [],
    key = JSON.stringify([state.target, states]);
  if (key === drawn) return;
  drawn = key;
  const row = (each) => h("div.state", {}, stateParts(each), h("span.was"));
  fill($("answer"), h("div.states", {}, states.map(row)), fill(remarks));
});

onAnswers((names) => {
  if (!names.includes(state.target)) return;
  paint($("answer"), state.target, "text");
  const answer = answers.now.get(state.target);
  if (!answer && !answers.error) return;
  const likeliest = answer?.states.toSorted((a, b) => b.upper - a.upper) ?? [];
  $("answer")
    .querySelectorAll(".state")
    .forEach((row, at) => {
      const before = answer && earlier(state.target, answer.states[at]);
      fill(row.lastChild, before && `was ${before.exact ? "" : "within "}${before.text}`);
      if (likeliest.length > STATES_IN_SIGHT)
        row.style.order = likeliest.indexOf(answer.states[at]);
    });
  const lines = answer ? [standing(answer), ...state.notes] : [];
  fill(
    remarks,
    lines.map((line) => h("p", {}, line)),
  );
});

function standing(answer) {
  if (answer.skipped) return `Not worked out: ${answer.skipped}.`;
  if (!answer.exact) return "Not yet exact. Nothing outside these ranges is possible.";
  const before = answers.before.get(state.target);
  const isSame =
    before?.exact && answer.states.every((each, at) => each.text === before.states[at]?.text);
  return `Exact.${isSame ? " The last change of the sentences did not move it." : ""}`;
}

$("target").onchange = () => act("aim", { target: $("target").value });
