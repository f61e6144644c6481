// Opening, saving and downloading.

import { $, choose, download, fill, h, toast } from "./dom.js";
import { flush } from "./editor.js";
import { act, onChange, state, upload, worker } from "./server.js";

const complain = (title, error) =>
  choose(
    title,
    error.message.split("\n").map((line) => h("p", {}, line)),
  );

async function open(load) {
  if (!state.isSaved) {
    const body = h("p", {}, `${state.name} has changes that are not saved.`);
    if ((await choose("Open another model?", body, ["Cancel", "Open it anyway"])) === "Cancel")
      return;
  }
  await load().catch((error) => complain("The model was not opened", error));
}

async function downloadAs(format) {
  try {
    const { name, text, remarks } = await act("download", { format });
    download(name, text);
    toast([`Downloaded ${name}.`, ...remarks].join("\n"));
  } catch (error) {
    complain("The model was not downloaded", error);
  }
}

const ownFormat = () => (state.isAllText ? "credal" : "json");

export async function save(overwrite = false) {
  flush();
  if (!state.hasFile) return downloadAs(ownFormat());
  try {
    const { remarks } = await act("save", { overwrite });
    toast([`Saved ${state.name}.`, ...remarks].join("\n"));
  } catch (error) {
    if (error.kind === "changed") askAboutChange(error);
    else complain("The model was not saved, and the file is as it was", error);
  }
}

async function askAboutChange(error) {
  const choices = {
    Cancel: () => {},
    "Download mine": () => downloadAs(ownFormat()),
    "Open the file's": () => act("reopen"),
    "Overwrite the file": () => save(true),
  };
  const body = h(
    "p",
    {},
    `${error.message} Nothing has been overwritten. Which version do you want?`,
  );
  await choices[await choose("The file has changed", body, Object.keys(choices))]();
}

onChange((previous) => {
  document.title = `${state.isSaved ? "" : "• "}${state.name} – credalnet`;
  fill($("name"), state.name);
  $("unsaved").hidden = state.isSaved;
  $("save").title = state.hasFile ? `Write ${state.name} (Ctrl+S)` : "Download a copy (Ctrl+S)";
  if (previous) return;
  for (const holder of document.querySelectorAll("[data-examples]")) {
    const start = (example) => () => open(() => act("start", { example }));
    fill(
      holder,
      state.examples.map((name) => h("button", { onclick: start(name) }, `The example “${name}”`)),
    );
  }
});

const report = worker("report");

$("report").onclick = () => {
  toast("Writing the report, which can take 20 seconds…", 120_000);
  report("", ({ error, name, text }) => {
    if (!error) download(name, text);
    toast(error ? `No report: ${error}.` : `Downloaded ${name}.`);
  });
};
$("file").onchange = () => {
  const [file] = $("file").files;
  $("file").value = "";
  if (file) open(() => upload(file));
};
$("new").onclick = () => open(() => act("start"));
$("save").onclick = () => save();
$("rescue").onclick = () => download("sentences.credal", $("text").value);
for (const button of document.querySelectorAll("[data-upload]"))
  button.onclick = () => $("file").click();
for (const button of document.querySelectorAll("[data-format]"))
  button.onclick = () => downloadAs(button.dataset.format);
for (const menu of document.querySelectorAll("menu"))
  menu.addEventListener("click", () => menu.hidePopover(), true);
