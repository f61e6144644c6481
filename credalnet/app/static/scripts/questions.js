// What to ask next, in plain words, with room for each answer.

import { $, fill, h, option, sentence, toast } from "./dom.js";
import { onSubmit } from "./forms.js";
import { act, onChange, state, worker } from "./server.js";
import { targetCard } from "./target.js";

const work = worker("questions"),
  asked = $("asked");
/** What has been typed and not yet sent, by statement. It outlasts a new ranking. */
const drafts = new Map();

onChange((previous) => {
  const states = targetCard()?.states ?? [],
    chosen = $("aim-state").value;
  $("aim").hidden = !states.length || state.isPrecise;
  fill($("aim").firstChild, `To narrow the probability that ${state.target} is`);
  fill(
    $("aim-state"),
    states.map((each) => option(each)),
  );
  if (previous?.target === state.target && states.includes(chosen)) $("aim-state").value = chosen;
  fill(
    $("words"),
    state.words.map(([words, range]) => option(words, range)),
  );
});

function show() {
  if (!asked.hasChildNodes())
    fill(asked, h("p", {}, "Looking for the questions that matter most…"));
  asked.ariaBusy = true;
  work($("aim-state").value, ({ error, rows, remarks }) => {
    const focused = asked.contains(document.activeElement) && document.activeElement;
    asked.ariaBusy = false;
    if (error) return fill(asked, h("p.error", {}, sentence(error)));
    fill(
      asked,
      [...remarks, advice(rows)].filter(Boolean).map((line) => h("p.quiet", {}, line)),
      rows.map(rowOf),
    );
    // What is being typed must not end up as the answer to another question.
    if (focused) (document.getElementById(focused.id) ?? asked.querySelector("input"))?.focus();
  });
}

function advice(rows) {
  if (!state.layout.cards.length) return "Add some variables first.";
  if (state.isPrecise)
    return "Every number is fixed, so there is nothing to ask. Under Robustness you can widen the numbers into ranges.";
  if (state.epsilon) return "These figures are for the model as it is, without the widening by ε.";
  if (!state.target) return "Choose a target to see which answers would narrow it most.";
  return rows.length && "Answer in words, with a range or with a frequency.";
}

function rowOf({ gain, questions, known }) {
  const worth = gain
    ? `An answer could narrow the target's range by ${gain}. So far: ${known}.`
    : "Nothing has been said about this yet.";
  return h("div.asked", {}, questions.map(formOf), h("p.quiet", {}, worth));
}

function formOf({ question, statement }) {
  const input = h("input", {
    id: `answer to ${statement}`,
    list: "words",
    required: "",
    autocomplete: "off",
    placeholder: "Such as: unlikely, 10% to 20%, or 3 in 100",
    value: drafts.get(statement) ?? "",
    oninput: () => drafts.set(statement, input.value),
  });
  const form = h(
    "form",
    {},
    h("label", { for: input.id }, question),
    h("div.line", {}, input, h("button", {}, "Answer")),
    h("p.error", { role: "alert" }),
  );
  onSubmit(form, async () => {
    await act("answer", { statement, answer: input.value });
    drafts.delete(statement);
    input.value = "";
    toast(`Added to the sentences: ${state.text.trimEnd().split("\n").at(-1)}`);
  });
  return form;
}

$("aim-state").onchange = show;

export default { show, cancel: work.cancel };
