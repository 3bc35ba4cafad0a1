// The view and the queue's filters live in the address, so that a reload keeps them.

import { classItems } from "./cards.js";
import { pick } from "./dialogs.js";
import { button, className, h, kbd, words } from "./dom.js";
import { session } from "./session.js";

export const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function remember(changes) {
  const kept = Object.entries({ ...address(), ...changes }).filter(([, value]) => value !== null);
  history.replaceState(null, "", `/#${new URLSearchParams(kept)}`);
}

const named = (values) => values.map((value) => ({ name: words(value), value }));

const FILTERS = [
  { key: "F", field: "given", title: "Class", unset: "all", items: classItems },
  {
    key: "V",
    field: "verdict",
    title: "Verdict",
    unset: "all",
    items: () => named(session.state.verdicts),
  },
  {
    key: "L",
    field: "split",
    title: "Split",
    unset: "all",
    items: () => named(session.state.splits),
  },
  {
    key: "W",
    field: "status",
    title: "Show",
    unset: "open",
    items: () => named(["skipped", "decided", "all"]),
  },
];

export const selection = () =>
  Object.fromEntries(FILTERS.map(({ field }) => [field, address()[field]]));

export function filterCommands(changed) {
  return FILTERS.map(({ key, field, title, unset, items }) => ({
    key,
    label: `Filter: ${title.toLowerCase()}`,
    quiet: true,
    async run() {
      const item = await pick(title, [{ name: unset, value: null }, ...items()]);
      if (!item) return;
      remember({ [field]: item.value });
      await changed();
    },
  }));
}

export function filterBar(commands, ...more) {
  const buttons = FILTERS.map(({ field, title, unset }, at) => {
    const [value, { key, run }] = [address()[field], commands[at]];
    const shown =
      field === "given" ? className(value ?? unset) : h("span.name", words(value ?? unset));
    return button(`.filter.${value === undefined ? "" : "set"}`, run, kbd(key), title, shown);
  });
  return h(".toolbar", buttons, h(".gap"), more);
}
