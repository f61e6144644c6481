// The answers for every variable as they come, and how one of them is drawn.

import { $, count, fill, h, sentence } from "./dom.js";
import { state, worker } from "./server.js";

/** The bounds by variable, now and before the last change of the sentences. */
export const answers = { now: new Map(), before: new Map(), error: null };

const solve = worker("bars");
const listeners = [];

/** Call listener(names) whenever the answers for some variables have changed. */
export const onAnswers = (listener) => listeners.push(listener);

const tell = (names) => listeners.forEach((listener) => listener(names));
const allNames = () => state.layout.cards.map((card) => card.name);

/** Ask for all the bars. The promise is kept once each has a first answer. */
export function startSolving(about = "") {
  Object.assign(answers, { now: new Map(), before: new Map(), error: null });
  tell(allNames());
  showProgress(true);
  return new Promise(async (resolve) => {
    const isFinished = await solve(about, (message) => {
      receive(message);
      if (message.round) resolve();
    });
    if (!isFinished) return;
    showProgress(false);
    resolve();
  });
}

function receive({ bars = [], before = [], error }) {
  for (const [name, answer] of bars) answers.now.set(name, answer);
  for (const [name, answer] of before) answers.before.set(name, answer);
  answers.error = error ? sentence(error) : null;
  tell(error ? allNames() : [...bars, ...before].map(([name]) => name));
  showProgress(true);
}

function showProgress(isWorking) {
  const open = allNames().filter((name) => !answers.now.get(name)?.exact).length;
  const isOpen = open > 0 && !answers.error;
  const variables = count(open, "variable");
  const working = isWorking ? `Working on ${variables}…` : `Not exact: ${variables}.`;
  fill($("progress"), isOpen && working);
  $("progress").dataset.working = isWorking;
  $("longer").hidden = isWorking || !isOpen;
  $("key-open").hidden = [...answers.now.values()].every((answer) => answer.exact);
  $("key-before").hidden = !$("cards").querySelector(".before");
}

/** Return a state's bounds before the last change, if they differ visibly. */
export function earlier(name, bounds) {
  const old = answers.before.get(name)?.states.find((each) => each.state === bounds.state);
  return old && old.text !== bounds.text ? old : null;
}

export const stateParts = (label) => [h("span.label", {}, label), h("span.bar"), h("span.figures")];

/** Draw a variable's answer into its rows. Until there is one, the old bars are marked stale. */
export function paint(holder, name, figures) {
  const answer = answers.now.get(name);
  holder.classList.toggle("stale", !answer);
  if (!answer && !answers.error) return;
  holder.querySelectorAll(".state").forEach((row, at) => {
    const bounds = answer?.states[at];
    row.classList.toggle("unsettled", bounds?.exact === false);
    fill(row.querySelector(".bar"), bounds && barParts(bounds, earlier(name, bounds)));
    fill(row.querySelector(".figures"), bounds?.[figures]);
    row.title = bounds
      ? `${bounds.state}: ${bounds.text}${bounds.exact ? "" : " (not yet exact)"}`
      : "";
  });
}

function barParts(bounds, before) {
  const part = (kind, from, to) => h(`i.${kind}`, { "--from": from, "--to": to });
  const isAttained = bounds.attained_lower !== null && bounds.attained_upper !== null;
  return [
    part("certain", 0, bounds.lower),
    !bounds.exact && part("open", bounds.lower, bounds.upper),
    isAttained &&
      bounds.upper > 0 &&
      part("attained", bounds.attained_lower, bounds.attained_upper),
    before?.exact && bounds.exact && part("before", before.lower, before.upper),
  ];
}

$("longer").onclick = () => startSolving("patiently");
