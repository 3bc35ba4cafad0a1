// What the views share about a row: its picture, its choice, and deciding it.

import { ask, pick, modal } from "./dialogs.js";
import { className, h, number, plural, toast } from "./dom.js";
import { change, get, imageUrl, inTurn, on, post, session } from "./session.js";

const KEPT_PICTURES = 400;
const pictures = new Map();
const examplesByClass = new Map();
for (const event of ["ranked", "merged"]) on(event, () => examplesByClass.clear());

export const labelled = (label) => (label === null ? null : { action: "label", label });
export const REMOVE = { action: "remove" };
export const SKIP = { action: "skip" };

/** The row's image. Elements are kept, one for each `slot`, so that drawing again never blinks. */
export function picture(card, size = "small", slot = "") {
  if (!session.state.hasImages || card.problem) {
    return h(".picture.blank", h("bdi", card.problem ? `Unreadable: ${card.problem}` : card.id));
  }
  const key = `${card.row} ${size} ${slot}`;
  let frame = pictures.get(key);
  if (!frame) {
    const image = h("img", { alt: "", draggable: false });
    image.fetchPriority = size === "small" ? "low" : "high";
    image.src = imageUrl(card.row, size);
    frame = h(".picture", image);
    image.onload = () => {
      const side = Math.max(image.naturalWidth, image.naturalHeight);
      frame.style.setProperty("--side", `${side}px`);
      frame.classList.toggle("coarse", side <= 64);
    };
    image.onerror = () => {
      pictures.delete(key);
      frame.classList.add("blank");
      frame.replaceChildren("This image cannot be loaded.");
    };
  }
  pictures.delete(key);
  pictures.set(key, frame);
  if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  return frame;
}

export function zoom(card) {
  return modal(".zoom", (close, dialog) => {
    dialog.onclick = () => close();
    dialog.onkeydown = (event) => {
      event.preventDefault();
      if (!event.repeat) close();
    };
    return picture(card, "full");
  });
}

export function thumb(card, slot, ...caption) {
  const props = { title: card.id, onclick: () => zoom(card) };
  return h("figure.thumb", props, picture(card, "small", slot), caption);
}

/** Typical images of a class, without the row under review. */
export async function examples(label, but) {
  if (label === null) return [];
  if (!examplesByClass.has(label)) examplesByClass.set(label, get("examples", { label }));
  try {
    return (await examplesByClass.get(label)).cards.filter(({ row }) => row !== but).slice(0, 6);
  } catch {
    examplesByClass.delete(label);
    return [];
  }
}

/** "given", "other", "third", "remove" or "skip": the colour of a choice. */
export function tone(card, choice) {
  if (choice?.action !== "label") return choice?.action ?? "";
  return choice.label === card.given ? "given" : choice.label === card.other ? "other" : "third";
}

export function describe(card, choice) {
  if (choice?.action === "label") {
    return [choice.label === card.given ? "Kept as " : "Relabelled ", className(choice.label)];
  }
  return { remove: "Removed", skip: "Skipped" }[choice?.action] ?? "Undecided";
}

export const classItems = () =>
  session.state.classes.map(({ name, rows }) => ({ name, note: number(rows), value: name }));

/** For `pick`: the highlighted class's examples. */
export function classPreview(but) {
  const show = (card) => picture(card, "small", "picker");
  if (session.state.hasImages) return async ({ name }) => (await examples(name, but)).map(show);
}

/** Ask for a class, which may be a new one. Resolves with its name, or null. */
export async function pickClass(card) {
  const item = await pick("Type a class", classItems(), {
    create: (name) => ({ name, isNew: true }),
    preview: classPreview(card.row),
  });
  if (!item || (item.isNew && !(await change("classes", { name: item.name })))) return null;
  return item.name;
}

/** Save [card, choice] pairs as one step. Each card has `saving` set until the server answers. */
export function decide(pairs) {
  for (const [card, choice] of pairs) card.saving = choice;
  return inTurn(async () => {
    let left = pairs;
    while (left.length) {
      const choices = left.map(([{ row, version }, choice]) => ({ row, version, ...choice }));
      const reply = await post("decide", { choices });
      if (!reply) break;
      const changed = left.filter(([card], at) => card.version !== reply.cards[at].version);
      left.forEach(([card], at) => Object.assign(card, reply.cards[at]));
      if (!reply.error) break;
      if (!(await overrules(changed))) left = left.filter((pair) => !changed.includes(pair));
    }
    for (const [card, choice] of pairs) if (card.saving === choice) card.saving = null;
  });
}

async function overrules(changed) {
  const differs = ([{ choice: theirs }, mine]) =>
    mine.action !== "skip" && (theirs?.action !== mine.action || theirs?.label !== mine.label);
  const disputed = changed.filter(differs);
  if (!disputed.length) return false;
  const lines = disputed.slice(0, 4).map(([card, mine]) => {
    const sides = [
      h("p", "There: ", describe(card, card.choice)),
      h("p", "Here: ", describe(card, mine)),
    ];
    return h(".dispute", picture(card, "small", "dispute"), h("", h("bdi.soft", card.id), sides));
  });
  const title = `${plural(disputed.length, "image")} decided elsewhere in the meantime`;
  return (await ask(title, lines, { Enter: "Keep theirs", O: "Overrule with mine" })) === "O";
}

/** Take back this tab's last step. Resolves with the cards that it had decided. */
export async function undo(author) {
  const reply = await change("undo", {}, author);
  if (reply) toast(reply.undone ? "Undone" : "Nothing to undo in this tab");
  return reply?.cards ?? [];
}
