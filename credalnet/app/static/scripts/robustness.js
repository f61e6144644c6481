// The slider for epsilon, and the value at which the conclusion can first fail.

import { $, fill, h, percent, sentence } from "./dom.js";
import { act, latest, onChange, state, worker } from "./server.js";

const work = worker("critical"),
  slider = $("epsilon"),
  mark = $("critical-mark");
let epsilon = 0,
  unsent = false,
  found = null,
  foundFor = null;

// Small values matter most, so the slider's place is the square root of epsilon.
const placeOf = Math.sqrt;
const epsilonAt = (place) => Number((place ** 2).toPrecision(2));

const send = latest(
  "widen",
  () => ((unsent = false), { epsilon, keep_zeros: $("keep-zeros").checked }),
);

async function widen(value) {
  set(value);
  unsent = true;
  try {
    await send();
  } catch (error) {
    set(state.epsilon);
    throw error;
  }
}

const questionKey = () =>
  JSON.stringify([state.model, state.text, state.target, state.evidence, state.keepZeros]);

function set(value) {
  epsilon = value;
  $("percent").value = percent(value);
  if (epsilonAt(slider.value / 100) !== value) slider.value = 100 * placeOf(value);
  slider.ariaValueText = `${percent(value)}%`;
}

onChange((previous) => {
  // While the slider is being dragged, the server is a step behind it.
  if (!unsent && previous?.epsilon !== state.epsilon) set(state.epsilon);
  if (!unsent) $("keep-zeros").checked = state.keepZeros;
  for (const id of ["epsilon", "percent", "keep-zeros"])
    $(id).disabled = !state.isPrecise && !state.epsilon;
  $("keep").hidden = !state.epsilon;
  if (foundFor !== questionKey()) found = null;
  describe();
});

function describe() {
  mark.hidden = !found || !(found.rival && found.upper < 1);
  if (!mark.hidden) {
    mark.style.setProperty("--at", placeOf(found.upper));
    mark.classList.toggle("flipped", placeOf(found.upper) > 0.55);
    fill(mark, `can change ${found.exact ? "from" : "by"} ${found.upperPercent}%`);
  }
  const spaced = lines().map((line) => line && [line, " "]);
  fill($("critical"), h("p", {}, spaced));
}

function lines() {
  if (!state.isPrecise)
    return [
      "This is for a precise network, in which every probability is one number. Where a model has ranges, its bars already show what is uncertain.",
    ];
  if (state.decisions.length)
    return ["Move the slider, and then see under Policy whether the best policy has changed."];
  if (state.target === null)
    return ["Choose a target to see how much its most probable state can bear."];
  if (!found) return ["Looking for the critical value…"];
  if (found.error) return [sentence(found.error)];
  const holds = state.epsilon < found.lower || (!found.rival && found.exact);
  const fails = found.rival && state.epsilon >= found.upper;
  const verdict = holds ? "holds" : fails ? "can fail" : "is not settled";
  return [
    `The conclusion is that “${found.state}” is the most probable state of ${found.target}.`,
    found.lower > 0 && `It holds for every ε below ${found.lowerPercent}%.`,
    found.rival && `At ${found.upperPercent}%, “${found.rival}” can draw level.`,
    !found.exact && "Time ran out before the critical value was pinned down.",
    h("strong", {}, `At ε = ${percent(state.epsilon)}% the conclusion ${verdict}.`),
  ];
}

function show() {
  if (found || !state.isPrecise || state.target === null || state.decisions.length) return;
  const key = questionKey();
  work("", (message) => {
    [found, foundFor] = [message, key];
    describe();
  });
}

slider.oninput = () => widen(epsilonAt(slider.value / 100));
$("percent").onchange = ({ target }) =>
  target.reportValidity() && widen(Number(target.value) / 100);
$("keep-zeros").onchange = () => widen(epsilon);
$("keep-widened").onclick = () => act("keep_widened");
fill(
  $("ticks"),
  [0, 1, 5, 10, 25, 50, 100].map((each) => h("span", { "--at": placeOf(each / 100) }, `${each}%`)),
);

export default { show, cancel: work.cancel };
