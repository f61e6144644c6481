// Forms that show their own errors, and the one that adds a variable.

import { $, fill, h } from "./dom.js";
import { act, state } from "./server.js";

/** Send a form, and close its dialog if it has one. A refusal is shown in the form. */
export function onSubmit(form, send) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const message = fill(form.querySelector(".error"));
    try {
      await send();
      form.closest("dialog")?.close();
    } catch (error) {
      fill(message, error.message);
    }
  };
}

for (const button of document.querySelectorAll("[data-close]")) {
  button.onclick = () => button.closest("dialog").close();
}

const form = $("declare").querySelector("form");

$("add").onclick = $("add-first").onclick = () => {
  const cause = ({ name }) =>
    h("label", {}, h("input", { type: "checkbox", name: "cause", value: name }), name);
  form.reset();
  fill(form.querySelector(".error"));
  fill($("causes"), state.layout.cards.map(cause));
  form.querySelector("fieldset").hidden = !state.layout.cards.length;
  $("declare").showModal();
};

onSubmit(form, () =>
  act("declare", {
    name: form.variable.value.trim(),
    states: form.states.value
      .split(",")
      .map((each) => each.trim())
      .filter(Boolean),
    parents: new FormData(form).getAll("cause"),
  }),
);
