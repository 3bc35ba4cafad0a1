// One image at a time, in the order of what a decision is expected to gain.

import {
  REMOVE,
  SKIP,
  decide,
  examples,
  labelled,
  pickClass,
  picture,
  tone,
  undo,
  zoom,
} from "./cards.js";
import { empty, fill, h, kbd, memo, number, plural } from "./dom.js";
import { evidence, stage } from "./evidence.js";
import { filterBar, filterCommands, selection } from "./filters.js";
import { get, session, settled } from "./session.js";

const [PAGE, FETCH_WITHIN, PRELOADED, KEPT_BEHIND] = [60, 30, 3, 50];
const [STRIP_BEHIND, STRIP_PITCH] = [5, 53];

export class QueueView {
  static title = "Queue";
  static key = "Q";
  element = h(".queue");
  strip = h(".strip");
  order = h("span.soft");
  parts = { filters: memo(), stage: memo(), evidence: memo() };
  cards = [];
  at = 0;
  filters = filterCommands(() => this.load());

  constructor(redraw) {
    this.redraw = redraw;
  }

  get card() {
    return this.cards[this.at];
  }

  async load() {
    await settled();
    const { cards, total } = await get("queue", { ...selection(), limit: PAGE });
    Object.assign(this, { cards, total, at: 0, ended: cards.length < PAGE, fetching: null });
    this.redraw();
  }

  /** After an update. The image on screen stays, as a key may be on its way to it. */
  async ranked() {
    await settled();
    const { cards, total } = await get("queue", { ...selection(), limit: PAGE });
    const stays = (card) => card === this.card || card.choice || card.saving;
    const behind = this.cards.slice(0, this.at + 1).filter(stays);
    for (const card of behind) card.revisited = true;
    const fresh = cards.filter(({ row }) => !behind.some((card) => card.row === row));
    const at = this.card ? behind.length - 1 : behind.length;
    Object.assign(this, {
      cards: [...behind, ...fresh],
      total,
      at,
      ended: cards.length < PAGE,
      fetching: null,
    });
    this.redraw();
  }

  /** The card on screen stays, so that a decision on it meets the other tab's. */
  elsewhere() {
    Object.assign(this, { cards: this.cards.slice(0, this.at + 1), ended: false, fetching: null });
    return this.more();
  }

  async more() {
    if (this.ended || this.fetching || this.cards.length - this.at > FETCH_WITHIN) return;
    const after = this.cards.findLast((card) => !card.revisited)?.rank;
    const request = (this.fetching = get("queue", { ...selection(), after, limit: PAGE }));
    const reply = await request.catch(() => null);
    if (request !== this.fetching) return;
    this.fetching = null;
    if (!reply) return;
    const known = new Set(this.cards.map(({ row }) => row));
    this.cards.push(...reply.cards.filter(({ row }) => !known.has(row)));
    this.ended = reply.cards.length < PAGE;
    this.redraw();
  }

  go(at) {
    this.at = Math.max(0, Math.min(this.cards.length, at));
    // A long sitting passes thousands of cards, whose pictures must not pile up.
    if (this.at > KEPT_BEHIND) this.cards[this.at - KEPT_BEHIND].frame = null;
    this.redraw();
    this.more();
  }

  choose(choice, card = this.card) {
    if (!choice) return;
    if (choice !== SKIP || !card.version || !card.choice)
      decide([[card, choice]]).then(this.redraw);
    if (card === this.card) this.go(this.at + (choice.action === "withdraw" ? 0 : 1));
  }

  async undo() {
    const restored = (await undo()).map((fresh) => {
      const known = this.cards.find(({ row }) => row === fresh.row);
      if (!known) this.cards.splice(this.at, 0, Object.assign(fresh, { revisited: true }));
      return Object.assign(known ?? fresh, fresh);
    });
    this.go(restored.length ? Math.min(...restored.map((c) => this.cards.indexOf(c))) : this.at);
  }

  commands() {
    const { card } = this;
    const choose = (choice) => card && choice && (() => this.choose(choice));
    const other = async () => this.choose(labelled(await pickClass(card)), card);
    return [
      { key: "K", label: "Keep", tone: "given", run: card && choose(labelled(card.given)) },
      { key: "A", label: "Accept", tone: "other", run: card && choose(labelled(card.other)) },
      { key: "C", label: "Another class", tone: "third", run: card && other },
      { key: "X", label: "Remove", tone: "remove", run: choose(REMOVE) },
      { key: "S", label: "Skip", run: choose(SKIP) },
      { key: "Z", label: "Undo", run: () => this.undo() },
      { key: "←", label: "Back", repeats: true, run: () => this.go(this.at - 1) },
      { key: "→", label: "Next", repeats: true, run: () => this.go(this.at + 1) },
      { key: "Space", label: "Zoom", run: card && (() => zoom(card)) },
      {
        key: "⌫",
        label: "Withdraw",
        quiet: !card?.choice,
        run: card?.choice && choose({ action: "withdraw" }),
      },
      ...this.filters,
    ];
  }

  draw() {
    const { card, parts } = this;
    const place = this.cards.slice(0, this.at + 1).filter(({ revisited }) => !revisited).length;
    const position = card && place > 0 && place <= this.total && `${number(place)} of `;
    fill(this.order, position, plural(this.total, "row"), ", most to gain first");
    fill(
      this.element,
      parts.filters([location.hash], () => filterBar(this.filters, this.order)),
      card && parts.stage([card, card.choice, card.saving], () => stage(card)),
      card &&
        parts.evidence([card, card.near], () => evidence(card, (choice) => this.choose(choice))),
      !card && this.end(),
      this.drawStrip(),
    );
    for (const next of this.cards.slice(this.at + 1, this.at + 1 + PRELOADED)) {
      picture(next, "large");
    }
    // Only once the person pauses, so that a run of quick keys leaves the server to the images.
    clearTimeout(this.idle);
    this.idle = setTimeout(
      async () => {
        for (const coming of this.cards.slice(this.at, this.at + 2)) await this.look(coming);
      },
      card?.near ? 60 : 20,
    );
  }

  /** Fetch what a card is shown beside, once. */
  async look(card) {
    if (card.looked) return;
    card.looked = true;
    const requests = {
      givenExamples: examples(card.given, card.row),
      otherExamples: examples(card.other, card.row),
      near: get(`neighbours/${card.row}`).then(
        ({ cards }) => cards,
        () => [],
      ),
    };
    for (const [slot, request] of Object.entries(requests)) {
      card[slot] = await request;
      for (const shown of card[slot]) picture(shown, "small", slot);
    }
    this.looked = true;
    if (card === this.card) this.redraw();
  }

  end() {
    if (!this.ended) return empty("Loading…");
    const { skipped } = session.state;
    return empty(
      this.cards.length ? "That was the last one" : "No rows match",
      skipped > 0 && [`${plural(skipped, "skipped row")}: `, kbd("W"), " shows them. "],
      [kbd("P"), " measures the error rate that is left."],
    );
  }

  drawStrip() {
    // Its thumbnails wait their turn behind the images that the first decision needs.
    if (!this.looked) return this.strip;
    const first = Math.max(0, this.at - STRIP_BEHIND);
    const frames = this.cards.slice(first, first + (innerWidth - 24) / STRIP_PITCH).map((card) => {
      const mark = card.saving ? "saving" : card.choice ? `marked ${tone(card, card.choice)}` : "";
      card.frame ??= h("", { title: card.id, onclick: () => this.go(this.cards.indexOf(card)) });
      Object.assign(card.frame, { className: `frame ${mark}`, ariaCurrent: card === this.card });
      return fill(card.frame, picture(card, "small", "strip"));
    });
    return fill(this.strip, frames);
  }
}
