// Talking to the server, which holds the model and its history. The page only shows its state.

import { $, sentence, toast } from "./dom.js";

/** The server's last description of the session, as app/views.py writes it. */
export let state = null;

const listeners = [],
  working = new Set();
let turn = Promise.resolve();

/** Call listener(previous state) whenever the session has changed. */
export const onChange = (listener) => listeners.push(listener);

function adopt(next) {
  const previous = state;
  state = next;
  for (const listener of listeners) listener(previous);
}

async function request(path, options) {
  try {
    const response = await fetch(path, options);
    $("stopped").hidden = response.status !== 403;
    return response;
  } catch (error) {
    if (error.name !== "AbortError") $("stopped").hidden = false;
    throw error;
  }
}

/** Send requests one after another, so that each is made knowing the outcome of the last. */
function inTurn(send) {
  const outcome = turn.then(async () => {
    const response = await send();
    const isJson = response.headers.get("content-type") === "application/json";
    const reply = isJson ? await response.json() : { error: await response.text() };
    if (reply.state) adopt(reply.state);
    if (reply.error) throw Object.assign(new Error(sentence(reply.error)), { kind: reply.kind });
    return reply.result;
  });
  turn = outcome.catch(() => {});
  return outcome;
}

export const refresh = () => inTurn(() => request("state"));

/** Carry out an action of app/session.py. The arguments may be a function, called in its turn. */
export function act(action, args = {}) {
  return inTurn(() => {
    const body = JSON.stringify(typeof args === "function" ? args() : args);
    return request(`act/${action}?version=${state.version}`, { method: "POST", body });
  });
}

export function upload(file) {
  const query = () => new URLSearchParams({ name: file.name, version: state.version });
  return inTurn(() => request(`upload?${query()}`, { method: "POST", body: file }));
}

/** Return a function for a stream of edits, of which only the newest need be sent. */
export function latest(action, args) {
  let waiting = null;
  const send = () => ((waiting = null), args());
  return () => (waiting ??= act(action, send));
}

/** Return a function that starts work of one kind, and so cancels its own earlier work. */
export function worker(kind) {
  let controller;
  async function start(about, onMessage) {
    start.cancel();
    const { signal } = (controller = new AbortController());
    const timer = setInterval(checkCompiling, 1000);
    working.add(timer);
    try {
      const response = await request(`work/${kind}?${new URLSearchParams({ about })}`, { signal });
      for await (const line of linesOf(response)) {
        if (!signal.aborted) onMessage(JSON.parse(line));
      }
    } catch (error) {
      if (!signal.aborted) onMessage({ error: `the work was broken off (${error.message})` });
    }
    clearInterval(timer);
    working.delete(timer);
    if (!working.size) $("compiling").hidden = true;
    return !signal.aborted;
  }
  start.cancel = () => controller?.abort();
  return start;
}

/** On a new installation some answers wait for the compiler, and the user should know why. */
async function checkCompiling() {
  const { seconds } = await (await request("compiling")).json();
  if (seconds > 0.2 && working.size) $("compiling").hidden = false;
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines;
  }
}

// A failure that its caller does not show in place is shown here.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if ($("stopped").hidden) toast(event.reason.message);
});
