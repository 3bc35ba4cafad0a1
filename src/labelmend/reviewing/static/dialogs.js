// Modal dialogs. While one is open the page's keys are off, so a fast typist decides nothing unseen.

import { button, className, fill, h, kbd } from "./dom.js";

const MOST_LISTED = 50;

/** Show `build(close)`, and resolve with what `close` is given, or undefined on Escape. */
export function modal(spec, build) {
  return new Promise((resolve) => {
    const dialog = h(`dialog${spec}`, { tabIndex: -1 });
    const close = (result) => {
      dialog.close();
      dialog.remove();
      resolve(result);
    };
    dialog.onclose = () => close();
    document.body.append(fill(dialog, build(close, dialog)));
    dialog.showModal();
    (dialog.querySelector("input") ?? dialog).focus();
  });
}

/** `options` maps a key to its caption. Resolves with the key. */
export function ask(title, body, options) {
  return modal(".question", (close, dialog) => {
    dialog.onkeydown = (event) => {
      const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
      if (!(key in options) || (key === "Enter" && event.target !== dialog)) return;
      event.preventDefault();
      if (!event.repeat) close(key);
    };
    const buttons = Object.entries(options).map(([key, caption]) =>
      button(".command", () => close(key), kbd(key === "Escape" ? "Esc" : key), caption),
    );
    return [h("h2", title), h(".body", body), h(".options", buttons)];
  });
}

export const tell = (title, body) => ask(title, body, { Enter: "Close" });

/**
 * Choose among `items` ({name, note, value}) by typing. With `create`, Shift+Enter resolves with
 * `create(text)`: a typo followed by Enter must never make a class. `preview(item)` may be async.
 */
export function pick(title, items, { create, preview } = {}) {
  return modal(".picker", (close) => {
    const input = h("input", { placeholder: title, ariaLabel: title, spellcheck: false });
    const list = h(".choices", { role: "listbox" });
    const [shown, hints] = [h(".thumbs"), h(".hints")];
    let [found, at] = [[], 0];

    const text = () => input.value.trim();
    const isNew = () => create && text() && !items.some((item) => item.name === text());
    const add = () => close(create(text()));
    const option = (item, index) => {
      const props = { role: "option", ariaSelected: index === at, onclick: () => close(item) };
      return h(".choice", props, className(item.name), h("small", item.note));
    };
    async function draw() {
      fill(list, found.length ? found.map(option) : h("p.soft", "Nothing matches."));
      list.children[at]?.scrollIntoView({ block: "nearest" });
      fill(
        hints,
        h("span", kbd("↑"), kbd("↓"), "Move"),
        h("span", kbd("Enter"), "Choose"),
        h("span", kbd("Esc"), "Close"),
        isNew() && button(".command", add, kbd("⇧ Enter"), "Add class", className(text())),
      );
      const item = found[at];
      const pictures = item && (await preview?.(item));
      if (item === found[at]) fill(shown, pictures);
    }
    input.oninput = () => {
      [found, at] = [matches(items, text()), 0];
      draw();
    };
    input.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing || !(step || event.key === "Enter")) return;
      event.preventDefault();
      if (step) {
        at = Math.max(0, Math.min(found.length - 1, at + step));
        draw();
      } else if (event.shiftKey && isNew()) add();
      else if (found[at]) close(found[at]);
    };
    input.oninput();
    return [input, list, preview && shown, hints];
  });
}

/** The exact name first, then names that start with the text, then any that hold all its words. */
function matches(items, text) {
  const fold = (name) => name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const wanted = fold(text);
  const rank = (item) => {
    const name = fold(item.name);
    const holds = wanted.split(/\s+/).every((word) => name.includes(word));
    return [item.name === text, name === wanted, name.startsWith(wanted), holds].indexOf(true);
  };
  const ranked = items.map((item) => [rank(item), item]).filter(([order]) => order >= 0);
  return ranked
    .sort((a, b) => a[0] - b[0])
    .slice(0, MOST_LISTED)
    .map(([, item]) => item);
}
