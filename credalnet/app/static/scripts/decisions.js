// The panels that help to choose: the best policy, and what to observe next.

import { $, fill, h, sentence } from "./dom.js";
import { onChange, state, worker } from "./server.js";

const rank = worker("observations"),
  search = worker("policy"),
  list = worker("utilities");

/** Lay out one of the library's results: a title, a table and remarks. */
function resultOf({ error, title, header, rows, remarks }) {
  if (error) return h("p.error", {}, sentence(error));
  const row = (tag) => (cells) => h("tr", {}, cells.map((text) => h(tag, {}, text)));
  return [
    title && h("p", {}, h("strong", {}, title)),
    rows.length &&
      h("table", {}, h("thead", {}, row("th")(header)), h("tbody", {}, rows.map(row("td")))),
    remarks.map((line) => h("p.quiet", {}, line)),
  ];
}

/** Show each answer of some work as it comes. Until the first, the old one is faded. */
async function follow(work, about, holder) {
  const working = h("p.quiet.working", {}, "Working…");
  holder.querySelector(".working")?.remove();
  holder.append(working);
  holder.ariaBusy = true;
  await work(about, (message) => {
    holder.ariaBusy = false;
    fill(holder, resultOf(message), working);
  });
  working.remove();
}

function valueOfObserving() {
  if (state.target === null) return "Choose a target to see which observation would help most.";
  if (state.decisions.includes(state.target))
    return "The value is what the best policy gains in utility if the variable is known beforehand.";
  const hint = state.decisions.length ? " For its worth in utility, make a decision the target." : "";
  return `The value is the rise in the chance of naming the target's true state.${hint}`;
}

export const observations = {
  cancel: rank.cancel,
  show() {
    fill($("worth"), valueOfObserving());
    if (state.target === null) fill($("candidates"));
    else follow(rank, "", $("candidates"));
  },
};

export const policy = {
  cancel: () => (search.cancel(), list.cancel()),
  show() {
    follow(search, $("remember").checked ? "" : "forgetful", $("best"));
    list("", (message) => fill($("values"), (message.utilities ?? [message]).map(resultOf)));
  },
};

onChange(() => {
  $("memory").hidden = state.decisions.length < 2;
});

$("remember").onchange = policy.show;
