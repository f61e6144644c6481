// What is wrong with the sentences: faults at their lines, conflicts with their repairs.

import { answers, onAnswers } from "./bars.js";
import { $, choose, count, fill, h, sentence } from "./dom.js";
import { goToLine, mark, msSinceTyping } from "./editor.js";
import { act, onChange, state, worker } from "./server.js";

/** A line that is still being typed is not yet a mistake. */
const PATIENCE_MS = 900;
let timer,
  isLagging = false;

onChange(showWhenIdle);
onAnswers(showTrouble);

function showWhenIdle() {
  clearTimeout(timer);
  const wait = PATIENCE_MS - msSinceTyping();
  if (wait > 0 && (state.faults.length || state.conflict)) timer = setTimeout(showWhenIdle, wait);
  else show();
}

function show() {
  const { faults, conflict } = state,
    conflicts = conflict?.conflicts ?? [];
  const hadFocus = $("problems").contains(document.activeElement);
  fill(
    $("problems"),
    faults.map(faultOf),
    conflicts.map(conflictOf),
    conflict && wholeRepair(conflict),
  );
  mark([...faults, ...conflicts.flatMap((each) => each.sentences)]);
  if (hadFocus) document.querySelector("[role=tab][aria-selected=true]").focus();
  isLagging = faults.length > 0 || conflicts.length > 0;
  document.body.classList.toggle("lagging", isLagging);
  showTrouble();
}

function showTrouble() {
  const lag = state.layout.cards.length
    ? "The bars show the model as it last held. Mend the marked sentences to go on."
    : "The network appears once the marked sentences are mended.";
  const message = isLagging ? lag : answers.error;
  fill($("trouble"), message).hidden = !message;
}

const lineLink = ({ line, column }) =>
  line &&
  h(
    "button.link",
    { onclick: () => ($("choice").close(), goToLine(line, column)) },
    `Line ${line}`,
  );

const quoted = (said) => [lineLink(said), " ", h("code", {}, said.text)];

const faultOf = (fault) => h("p", {}, lineLink(fault), " ", sentence(fault.reason));

const proposed = (change) =>
  change.proposal ? ["would fit as ", h("code", {}, change.proposal)] : "could be withdrawn";

function conflictOf({ sentences, stated_sets: stated, alternatives, minimal }, number) {
  const entry = (said) => {
    const at = alternatives.findIndex((change) => change.sentence.line === said.line);
    const onclick = () => act("repair", { conflict: number, alternative: at });
    return h(
      "div.sentence",
      {},
      h(
        "div",
        {},
        lineLink(said),
        " ",
        h("code", {}, said.text),
        said.expert && h("span.quiet", {}, ` (${said.expert})`),
      ),
      at >= 0 &&
        h(
          "div.line",
          {},
          h("span.quiet", {}, proposed(alternatives[at])),
          h("button", { onclick }, "Apply"),
        ),
    );
  };
  return [
    h(
      "h3",
      {},
      alternatives.length > 1
        ? "These cannot all hold. Any one change is enough."
        : "These cannot all hold.",
    ),
    !minimal && h("p.quiet", {}, "It is undecided whether fewer of them would conflict too."),
    sentences.map(entry),
    stated.map((line) =>
      h("div.sentence", {}, h("span.quiet", {}, "From the tables: "), h("code", {}, line)),
    ),
  ];
}

/** Offer the least change that mends everything, unless it is among the single changes above. */
function wholeRepair({ conflicts, repair }) {
  if (!repair.length || (repair.length === 1 && conflicts[0].alternatives.length)) return null;
  return [
    h(
      "div.line",
      {},
      h("h3", {}, "The least change that mends it all"),
      h("button", { onclick: () => act("repair") }, "Apply all"),
    ),
    repair.map((change) => h("div.sentence", {}, lineLink(change.sentence), " ", proposed(change))),
  ];
}

const review = worker("review");

$("review").onclick = async () => {
  const body = h("div", {}, h("p.quiet", {}, "Checking…"));
  review("", ({ error, isDecided, readings, redundant, undecided, vacuous, hidden }) => {
    if (error) return fill(body, h("p.error", {}, sentence(error)));
    const listing = (title, items) => [
      h("h3", {}, title),
      items.length
        ? h(
            "ul",
            {},
            items.map((item) => h("li", {}, item)),
          )
        : "None.",
    ];
    fill(
      body,
      !isDecided && h("p.error", {}, "It is undecided whether the sentences can all hold."),
      readings.length &&
        listing(
          "Sentences that are not about table entries",
          readings.map((each) => [...quoted(each.sentence), `: ${each.meaning}`]),
        ),
      listing("Sentences that add nothing to the others", redundant.map(quoted)),
      undecided.length && listing("Undecided whether these add anything", undecided.map(quoted)),
      listing(
        "Rows that could still be anything",
        vacuous.map((row) => h("code", {}, row)),
      ),
      hidden && h("p.quiet", {}, `And ${count(hidden, "more row")}.`),
    );
  });
  await choose("Review of the sentences", body);
  review.cancel();
};
