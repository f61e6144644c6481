// The evidence: observed states, sets of states, and likelihoods.

import { $, fill, h, option, percent } from "./dom.js";
import { onSubmit } from "./forms.js";
import { act, onChange, state } from "./server.js";

export const findingOn = (name) => state.evidence.find(([each]) => each === name)?.[1];

export function observedStates(name) {
  const finding = findingOn(name);
  return typeof finding === "string" ? [finding] : Array.isArray(finding) ? finding : [];
}

/** Replace the finding on a variable by what `change` returns, or take it back if that is null. */
function revise(name, change) {
  return act("observe", () => {
    const evidence = new Map(state.evidence),
      finding = change();
    if (finding === null) evidence.delete(name);
    else evidence.set(name, finding);
    return { evidence: Object.fromEntries(evidence) };
  });
}

/** Observe a state or take it back, alone or as one of several. */
export function toggle(name, clicked, keepsOthers) {
  return revise(name, () => {
    const observed = observedStates(name);
    const others = observed.filter((each) => each !== clicked);
    const states = observed.includes(clicked) ? others : [...(keepsOthers ? others : []), clicked];
    return states.length ? states : null;
  });
}

onChange(() => {
  const chip = ([name, , text]) =>
    h(
      "button.tag",
      { title: "Take this finding back", onclick: () => revise(name, () => null) },
      text,
    );
  const clear = () => act("observe", { evidence: {} });
  const narrow = () => act("widen", { epsilon: 0, keep_zeros: state.keepZeros });
  fill(
    $("findings"),
    state.evidence.map(chip),
    !state.evidence.length && h("span.quiet", {}, "nothing yet. Click a state."),
    state.evidence.length > 1 && h("button.link", { onclick: clear }, "Clear"),
    h("button.link", { onclick: weigh }, "Uncertain finding…"),
    state.epsilon &&
      h(
        "button.tag.widened",
        { title: "Return to the numbers as they are", onclick: narrow },
        `widened by ε = ${percent(state.epsilon)}%`,
      ),
  );
});

const form = $("weigh").querySelector("form");
const statesChosen = () =>
  state.layout.cards.find((card) => card.name === form.variable.value).states;

function weigh() {
  fill(
    form.variable,
    state.layout.cards.map((card) => option(card.name)),
  );
  listStates();
  $("weigh").showModal();
}

function listStates() {
  const number = { type: "number", min: 0, step: "any" };
  fill(
    $("likelihoods"),
    statesChosen().map((each) => [
      h("span.label", {}, each),
      h("input", { ...number, required: "", value: 1, "aria-label": `${each}, from` }),
      "to",
      h("input", { ...number, placeholder: "the same", "aria-label": `${each}, to` }),
    ]),
  );
}

form.variable.onchange = listStates;
onSubmit(form, () => {
  const values = [...$("likelihoods").querySelectorAll("input")].map((input) => input.value);
  const range = (at) => [Number(values[2 * at]), Number(values[2 * at + 1] || values[2 * at])];
  const likelihoods = Object.fromEntries(statesChosen().map((each, at) => [each, range(at)]));
  return revise(form.variable.value, () => likelihoods);
});
