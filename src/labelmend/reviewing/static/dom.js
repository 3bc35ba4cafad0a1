// Building elements. Strings become text nodes and nothing is parsed as HTML, so names stay text.

export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

/** Set the children. Those that are already in place are not touched, and so not painted again. */
export function fill(element, ...children) {
  const wanted = children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(child)));
  const kept = new Set(wanted);
  for (const node of [...element.childNodes]) if (!kept.has(node)) node.remove();
  let next = element.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
  return element;
}

/** A function `(inputs, build)` that builds anew only when an input differs from last time. */
export function memo() {
  let [last, built] = [[], null];
  return (inputs, build) => {
    if (!built || inputs.length !== last.length || inputs.some((input, at) => input !== last[at])) {
      [last, built] = [inputs, build()];
    }
    return built;
  };
}

export const kbd = (key) => h("kbd", key);

/** A click leaves the focus where it was, so that Enter and Space stay the page's keys. */
export function button(spec, run, ...children) {
  const onmousedown = (event) => event.preventDefault();
  return h(`button${spec}`, { type: "button", onclick: () => run(), onmousedown }, ...children);
}

export const className = (label) =>
  label === null ? h("i.name", "no label") : h("bdi.name", { title: label }, label);

export const number = (count) => count.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const words = (identifier) => identifier.replaceAll("_", " ");

export function chance(probability) {
  if (probability < 0.005) return "<1%";
  return probability >= 0.995 ? ">99%" : `${Math.round(100 * probability)}%`;
}

export function bar(share) {
  const filled = h("span");
  filled.style.width = `${100 * share}%`;
  return h("span.bar", filled);
}

export const empty = (title, ...advice) => h(".empty", h("h2", title), h("p", advice));

let toastTimer;

export function toast(...message) {
  const element = fill(document.querySelector("#toast"), message);
  element.classList.add("shown");
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.classList.remove("shown"), 3000);
}
