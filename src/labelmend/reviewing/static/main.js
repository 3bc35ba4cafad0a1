// The frame of the page: the header, the keys and their hints, and which view is on show.

import { ClassesView } from "./classes.js";
import { tell } from "./dialogs.js";
import { button, empty, fill, h, kbd, memo, number, plural, toast } from "./dom.js";
import { address, remember } from "./filters.js";
import { GridView } from "./grid.js";
import { QueueView } from "./queue.js";
import { change, on, poll, session } from "./session.js";
import { SpotView } from "./spot.js";

const VIEWS = [QueueView, GridView, SpotView, ClassesView];
const KEY_NAMES = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  " ": "Space",
  Backspace: "⌫",
  "=": "+",
};
const [header, main, footer] = ["header", "main", "footer"].map((tag) =>
  document.querySelector(tag),
);
const hints = memo();
let view;
let busy = false;
let wasUpdating = false;

const everywhere = () => [
  ...VIEWS.map((View) => ({ key: View.key, label: View.title, run: () => show(View) })),
  { key: "U", label: "Update: judge the rest anew from your decisions", run: update },
  { key: "I", label: "Notes on this run", run: notes },
  { key: "T", label: "Light or dark", run: switchTheme },
  { key: "?", label: "All keys", run: help },
];

async function show(View = VIEWS.find(({ key }) => key === address().view) ?? QueueView) {
  remember({ view: View.key });
  const opened = new View(() => {
    if (view !== opened) return;
    opened.ready = true;
    opened.draw();
    if (main.firstChild !== opened.element) fill(main, opened.element);
    const hinted = opened.commands().filter(({ quiet }) => !quiet);
    const looks = hinted.flatMap(({ key, label, run }) => [key, label, !run]);
    fill(
      footer,
      hints(looks, () => hinted.map(hint)),
    );
  });
  view = opened;
  drawHeader();
  await opened
    .load()
    .catch((error) => view === opened && fill(main, empty("Cannot load", error.message)));
}

const commandFor = (key) =>
  [...(view.ready ? view.commands() : []), ...everywhere()].find((one) => one.key === key);

function hint({ key, label, tone = "", run }) {
  const element = button(`.command.${tone}`, () => perform(commandFor(key)), kbd(key), label);
  element.disabled = !run;
  return element;
}

/** Keys pressed while a command waits are dropped: they were meant for a screen not yet seen. */
async function perform({ run }) {
  if (busy) return;
  const outcome = run();
  if (!(outcome instanceof Promise)) return;
  busy = true;
  await outcome.catch((error) => toast(error.message));
  busy = false;
}

function press(event) {
  const onControl = event.target.closest("button, a") && ["Enter", " "].includes(event.key);
  const modified = event.altKey || ((event.ctrlKey || event.metaKey) && event.key !== "z");
  const typed = modified && !event.getModifierState("AltGraph");
  if (
    !view ||
    typed ||
    onControl ||
    event.target.closest("dialog") ||
    document.querySelector("dialog")
  )
    return;
  const letter =
    /^[a-z]$/i.test(event.key) && `${event.shiftKey ? "⇧" : ""}${event.key.toUpperCase()}`;
  const command = commandFor(letter || (KEY_NAMES[event.key] ?? event.key));
  if (!command) return;
  event.preventDefault();
  if (command.run && (command.repeats || !event.repeat)) perform(command);
}

function drawHeader() {
  const { state, unsaved, failing, offline } = session;
  if (!state) return fill(main, empty("Cannot load", offline));
  const tabs = VIEWS.map((View) =>
    button(
      `.tab.${view instanceof View ? "current" : ""}`,
      () => show(View),
      kbd(View.key),
      View.title,
    ),
  );
  const [condition, status] = (failing && ["bad", "Not saved"]) ||
    (offline && ["bad", "No server"]) ||
    (unsaved && ["waiting", "Saving…"]) || ["good", "All saved"];
  const news =
    !state.updating && state.sinceUpdate > 0 && h("span.badge", number(state.sinceUpdate));
  const tally = h(
    "span.tally",
    h("b", number(state.decided)),
    " decided · ",
    h("b", number(state.flagged)),
    " flagged to go",
  );
  const aside =
    state.setAside > 0 &&
    h(
      "span.tag",
      { title: "Their image or class is gone or has changed." },
      `${plural(state.setAside, "decision")} set aside`,
    );
  fill(
    header,
    h("h1", "labelmend ", h("bdi.soft", state.name)),
    h("nav", tabs),
    h(".gap"),
    aside,
    state.notes.length > 0 && button(".tab", notes, kbd("I"), plural(state.notes.length, "note")),
    !(view instanceof SpotView) && tally, // It would tell whether the last image was flagged.
    h(`span.status.${condition}`, { title: offline || "" }, status),
    state.canUpdate &&
      button(".command.update", update, kbd("U"), state.updating ? "Updating…" : "Update", news),
    button(".tab", help, kbd("?"), "Keys"),
  );
  document.title = `${state.name} · labelmend review`;
}

function update() {
  if (!session.state.canUpdate) return;
  change("update").then(() => {
    wasUpdating = true;
    reportUpdate();
  });
}

function reportUpdate() {
  const { updating, updateError } = session.state ?? {};
  if (!wasUpdating || updating || session.unsaved) return;
  wasUpdating = false;
  if (updateError) tell("The update failed", `${updateError}\nYour decisions are safe.`);
  else toast("Updated: the rest is ranked anew");
}

function switchTheme() {
  const dark = localStorage.theme
    ? localStorage.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.style.colorScheme = localStorage.theme = dark ? "light" : "dark";
}

const notes = () =>
  tell("Notes on this run", session.state.notes.join("\n\n") || "There are none.");

function help() {
  const list = (title, commands) =>
    h(
      "",
      h("h3", title),
      commands.map(({ key, label }) => h("p", kbd(key), label)),
    );
  return tell(
    "Keys",
    h(
      ".keys",
      list(view.constructor.title, view.ready ? view.commands() : []),
      list("Everywhere", everywhere()),
    ),
  );
}

async function watch() {
  if (!document.hidden || !view) await poll();
  if (session.state && !view) show();
  setTimeout(watch, session.state?.updating || wasUpdating ? 300 : 1500);
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
remember({}); // This takes the token out of the address bar.
on("status", drawHeader);
on("status", reportUpdate);
on("elsewhere", () => view.ready && view.elsewhere());
on("ranked", () => view.ready && (view.ranked ?? view.elsewhere).call(view));
on("merged", () => view.ready && view.load());
addEventListener("keydown", press);
addEventListener("hashchange", () => show());
addEventListener("focus", poll);
addEventListener("beforeunload", (event) => session.unsaved && event.preventDefault());
watch();
