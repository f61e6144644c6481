// The target's own table: the range that the model leaves each of its entries.

import { $, count, fill, h, sentence } from "./dom.js";
import { state, worker } from "./server.js";

const work = worker("table"),
  panel = $("table");

function show() {
  const name = state.target;
  if (name === null) return fill(panel, h("p.quiet", {}, "Choose a target to see its table."));
  work(name, ({ error, rule, parents, states, rows, hidden }) => {
    if (error) return fill(panel, h("p.error", {}, sentence(error)));
    const heading = (text, span = {}) => h("th", span, text);
    const cell = (text, at) => h(at < parents.length ? "th" : "td", {}, text);
    fill(
      panel,
      h(
        "p.quiet",
        {},
        `What the model says of ${name}${parents.length ? " given its direct causes" : ""}, before any finding.`,
      ),
      rule && h("p", {}, h("code", {}, rule)),
      rows.length &&
        h(
          "table",
          {},
          h(
            "thead",
            {},
            h(
              "tr",
              {},
              parents.map((each) => heading(each, { rowspan: 2 })),
              heading(name, { colspan: states.length }),
            ),
            h(
              "tr",
              {},
              states.map((each) => heading(each)),
            ),
          ),
          h(
            "tbody",
            {},
            rows.map((row) => h("tr", {}, row.map(cell))),
          ),
        ),
      hidden && h("p.quiet", {}, `And ${count(hidden, "more row")}.`),
    );
  });
}

export default { show, cancel: work.cancel };
