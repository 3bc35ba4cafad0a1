// Talking to the server. Changes are sent one at a time, in order, and count as saved once answered.

import { ask, tell } from "./dialogs.js";

const tab = (sessionStorage.tab ??= crypto.randomUUID().slice(0, 8));
const listeners = new EventTarget();
let line = Promise.resolve();
let edition;

/** `state` is the server's last word on the run; `unsaved` counts the changes on their way. */
export const session = { state: null, unsaved: 0, failing: false, offline: false };

/** The events: "status" of saving, decided "elsewhere", "ranked" anew, and classes "merged". */
export const on = (event, listener) => listeners.addEventListener(event, listener);
const emit = (event) => listeners.dispatchEvent(new Event(event));

/** Resolves with the reply and its `status`, which is 0 if the server gave none. */
async function send(path, body, author = "") {
  const headers = { "X-Edition": edition, "X-Tab": tab + author };
  const post = body && { method: "POST", body: JSON.stringify(body) };
  try {
    const response = await fetch(`/api/${path}`, { headers, ...post });
    return { ...(await response.json()), status: response.status };
  } catch {
    return { status: 0, error: "The server does not answer. Is `labelmend review` still running?" };
  }
}

export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  const reply = await send(`${path}?${new URLSearchParams(given)}`);
  if (reply.status !== 200) throw new Error(reply.error);
  return reply;
}

/** Run `job` after the changes before it. The page can move on meanwhile. */
export function inTurn(job) {
  session.unsaved += 1;
  emit("status");
  const done = line.then(job).finally(() => {
    session.unsaved -= 1;
    emit("status");
  });
  line = done.catch(reportError);
  return done;
}

export const settled = () => line;

/**
 * Send a change, from inside `inTurn`. If it cannot be saved, everything stops until it is.
 * A refusal is shown, and resolves with null; a conflict over cards is left to the caller.
 */
export async function post(path, body = {}, author = "") {
  for (;;) {
    const reply = await send(path, body, author);
    session.failing = [0, 401, 403].includes(reply.status) || reply.status >= 500;
    if (reply.state) {
      const foreign = reply.state.revision - session.state.revision > (reply.error ? 0 : 1);
      adopt(reply.state, foreign);
      return reply;
    }
    if (!session.failing) {
      await tell("Not saved", reply.error);
      return null;
    }
    emit("status");
    const waiting = `Changes waiting in this tab: ${session.unsaved}. All before them are on disk.`;
    await ask("Not saved", `${reply.error}\n${waiting}`, { Enter: "Try again" });
  }
}

export const change = (path, body, author) => inTurn(() => post(path, body, author));

export async function poll() {
  if (session.unsaved) return;
  const before = session.state;
  const state = await send("state");
  if (session.unsaved || before !== session.state) return;
  session.offline = state.status !== 200 && state.error;
  if (session.offline) return emit("status");
  adopt(state, before && state.revision !== before.revision);
}

function adopt(state, foreign) {
  const before = session.state;
  session.state = state;
  session.offline = false;
  edition ??= state.edition;
  if (edition !== state.edition) return location.reload();
  emit("status");
  if (!before) return;
  if (JSON.stringify(before.merges) !== JSON.stringify(state.merges)) emit("merged");
  else if (before.ranking !== state.ranking) emit("ranked");
  else if (foreign) emit("elsewhere");
}

export const imageUrl = (row, size) => `/image/${edition}/${size}/${row}`;
