// The queue's picture of one row: its image, its two classes' examples, and its neighbours.

import { describe, labelled, picture, thumb, tone, zoom } from "./cards.js";
import { bar, button, chance, className, h, kbd, words } from "./dom.js";

export function stage(card) {
  const choice = card.saving ?? card.choice;
  const tags = [
    words(card.verdict),
    card.split,
    card.copied && "has copies",
    card.vouched && "trusted",
  ];
  const outcome = [describe(card, choice), card.saving ? " · saving…" : " · saved"];
  return h(
    "figure.stage",
    h(".canvas", { onclick: () => zoom(card) }, picture(card, "large")),
    choice && h(`.outcome.${tone(card, choice)}`, outcome),
    h(
      "figcaption",
      h("bdi.id", { title: card.id }, card.id),
      tags.map((tag) => tag && h("span.tag", tag)),
    ),
  );
}

/** `choose(choice)` is called for a click on either class. */
export function evidence(card, choose) {
  const suggested = card.otherChance === null ? "Next likeliest" : "Suggested";
  return h(
    ".evidence",
    candidate(card, "given", "K", "Given", choose),
    candidate(card, "other", "A", suggested, choose),
    h(
      "section.near",
      h("h3", "Nearest images, with flagged labels struck out"),
      thumbs(card, "near", 12),
    ),
  );
}

function candidate(card, side, key, role, choose) {
  const [label, probability] = [card[side], card[`${side}Chance`]];
  if (label === null) {
    const nothing = side === "given" ? "No label was given" : "No other class is suggested";
    return h("section.candidate", h("p.heading.soft", nothing), thumbs(card, "none", 6));
  }
  const heading = [
    kbd(key),
    className(label),
    h("span.soft", role),
    h(".gap"),
    probability !== null && [bar(probability), h("span.chance", chance(probability))],
  ];
  return h(
    `section.candidate.${side}`,
    button(".heading", () => choose(labelled(label)), heading),
    thumbs(card, `${side}Examples`, 6),
  );
}

/** Empty frames hold the place of images on their way, so that nothing jumps. */
function thumbs(card, slot, count) {
  const caption = (near) => {
    const choice = near.choice?.action === "label" ? near.choice : labelled(near.given);
    const kin = card.group !== null && near.group === card.group && "same group";
    const note = near.choice?.action === "remove" ? "removed" : kin;
    const label = [near.choice === choice && choice && "✓ ", className(choice?.label ?? null)];
    const doubted = near.flagged && near.choice !== choice ? "doubted" : "";
    return [h(`figcaption.${tone(card, choice)}.${doubted}`, label), note && h("span.note", note)];
  };
  const frames = Array.from({ length: count }, (_, at) => {
    const shown = card[slot]?.[at];
    if (!shown) return h("figure.thumb", h(".picture"), slot === "near" && h("figcaption"));
    return thumb(shown, slot, slot === "near" && caption(shown));
  });
  return h(".thumbs", frames);
}
