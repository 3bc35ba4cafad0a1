// A screenful of one confusion, marked as the audit would leave it, and saved as one step.

import {
  REMOVE,
  SKIP,
  decide,
  examples,
  labelled,
  pickClass,
  picture,
  thumb,
  tone,
  undo,
  zoom,
} from "./cards.js";
import { pick } from "./dialogs.js";
import { button, className, empty, fill, h, kbd, number, toast } from "./dom.js";
import { get, settled } from "./session.js";

const TILE_SIDES = [96, 120, 150, 190, 250];
const [CAPTION, AROUND_X, AROUND_Y, MOST_TILES] = [26, 280, 120, 400];

/** Columns and lines of tiles of the chosen size, or of a larger one at which all `count` fit. */
function layout(chosen, count) {
  const { clientWidth, clientHeight } = document.querySelector("main");
  const layouts = TILE_SIDES.slice(chosen).map((side) =>
    [(clientWidth - AROUND_X) / side, (clientHeight - AROUND_Y) / (0.85 * side + CAPTION)].map(
      (fit) => Math.max(1, Math.floor(fit)),
    ),
  );
  return layouts.findLast(([columns, lines]) => columns * lines >= count) ?? layouts[0];
}

export class GridView {
  static title = "Grid";
  static key = "G";
  element = h(".grid");
  cards = [];
  at = 0;

  constructor(redraw) {
    this.redraw = redraw;
    this.side = Number(localStorage.tile ?? 2);
  }

  /** Ask for as many tiles as fit, since Enter must not decide an image that is out of sight. */
  async load(wanted = this.pair) {
    await settled();
    const { confusions } = await get("confusions");
    const same = ({ given, other }) => given === wanted?.given && other === wanted?.other;
    const pair = confusions.find(same) ?? confusions[0];
    const [columns, lines] = layout(this.side, pair?.rows ?? 0);
    const query = {
      given: pair?.given,
      other: pair?.other,
      limit: Math.min(MOST_TILES, columns * lines),
    };
    const [{ cards }, ...typical] = pair
      ? await Promise.all([get("confused", query), examples(pair.given), examples(pair.other)])
      : [{ cards: [] }];
    const marks = new Map(this.cards.map((card) => [card.row, card.touched]));
    for (const card of cards) card.touched = marks.get(card.row);
    Object.assign(this, { confusions, pair, columns, lines, cards, typical, at: 0 });
    this.redraw();
  }

  /** The screenful stays: Enter may be on its way, and saving meets any other tab's decisions. */
  elsewhere() {}

  markOf(card) {
    return card.touched ?? labelled(card.flagged || card.given === null ? card.other : card.given);
  }

  mark(cards, choice, step = 0) {
    if (choice) for (const card of cards) card.touched = choice;
    this.move(choice ? step : 0);
  }

  flip(card) {
    const accepted = this.markOf(card).label === card.other;
    this.at = this.cards.indexOf(card);
    this.mark([card], labelled(accepted ? card.given : card.other) ?? SKIP);
  }

  move(step) {
    if (this.cards[this.at + step]) this.at += step;
    this.redraw();
  }

  async save() {
    if ([...this.element.querySelectorAll(".tile img")].some((image) => !image.complete)) {
      return toast("Some images are still loading");
    }
    await decide(this.cards.map((card) => [card, this.markOf(card)]));
    this.cards = [];
    await this.load();
  }

  async undo() {
    const [card] = await undo();
    await this.load(card);
  }

  async resize(step) {
    localStorage.tile = this.side = Math.max(0, Math.min(TILE_SIDES.length - 1, this.side + step));
    await this.load();
  }

  async find() {
    const items = this.confusions.map((pair) => {
      return { name: `${pair.given ?? "no label"} → ${pair.other}`, note: number(pair.rows), pair };
    });
    const item = await pick("Confusion", items);
    if (item) await this.load(item.pair);
  }

  commands() {
    const card = this.cards[this.at];
    const undoing = { key: "Z", label: "Undo", run: () => this.undo() };
    if (!card) return [undoing];
    const [keep, accept] = [labelled(card.given), labelled(card.other)];
    const one = (choice) => choice && (() => this.mark([card], choice, 1));
    const all = (choice) => choice && (() => this.mark(this.cards, choice));
    const turn = (step) => () =>
      this.load(this.confusions[this.confusions.indexOf(this.pair) + step]);
    const arrows = { "←": -1, "→": 1, "↑": -this.columns, "↓": this.columns };
    const other = async () => this.mark([card], labelled(await pickClass(card)), 1);
    return [
      { key: "Enter", label: `Save ${this.cards.length}`, tone: "primary", run: () => this.save() },
      { key: "Space", label: "Flip", run: () => this.flip(card) },
      { key: "K", label: "Keep", tone: "given", run: one(keep) },
      { key: "A", label: "Accept", tone: "other", run: one(accept) },
      { key: "C", label: "Class", tone: "third", run: other },
      { key: "X", label: "Remove", tone: "remove", run: one(REMOVE) },
      { key: "S", label: "Skip", run: one(SKIP) },
      { key: "⇧K", label: "Keep all", run: all(keep) },
      { key: "⇧A", label: "Accept all", run: all(accept) },
      undoing,
      { key: "E", label: "Enlarge", run: () => zoom(card) },
      { key: "-", label: "Smaller tiles", quiet: true, run: () => this.resize(-1) },
      { key: "+", label: "Larger tiles", quiet: true, run: () => this.resize(1) },
      { key: "[", label: "Previous confusion", quiet: true, run: turn(-1) },
      { key: "]", label: "Next confusion", quiet: true, run: turn(1) },
      { key: "F", label: "Find a confusion", quiet: true, run: () => this.find() },
      ...Object.entries(arrows).map(([key, step]) => {
        return { key, label: "Move", quiet: true, repeats: true, run: () => this.move(step) };
      }),
    ];
  }

  draw() {
    if (!this.pair) {
      return fill(
        this.element,
        empty("No confusion is left open", kbd("Q"), " has the other rows."),
      );
    }
    const tiles = h(
      ".tiles",
      this.cards.map((card) => this.tile(card)),
    );
    tiles.style.gridTemplate = `repeat(${this.lines}, minmax(0, 1fr)) / repeat(${this.columns}, minmax(0, 1fr))`;
    const references = [
      this.reference("given", "Given", 0),
      this.reference("other", "Suggested", 1),
    ];
    fill(this.element, this.list(), h(".references", references), tiles);
    this.element.querySelector(".pair.current")?.scrollIntoView({ block: "nearest" });
  }

  list() {
    const pairs = this.confusions.map((pair) => {
      const text = [className(pair.given), h("span.soft", "→"), className(pair.other), h(".gap")];
      const spec = `.pair.${pair === this.pair ? "current" : ""}`;
      return button(spec, () => this.load(pair), text, h("small", number(pair.rows)));
    });
    const heading = h("h3", "Confusions", h(".gap"), kbd("["), kbd("]"), kbd("F"));
    return h(
      "aside",
      heading,
      h(".pairs", pairs),
      h("p.soft", kbd("←↑↓→"), "Move", h(".gap"), kbd("-"), kbd("+"), "Size"),
    );
  }

  reference(side, role, at) {
    const label = this.pair[side];
    const marked = this.cards.filter((card) => tone(card, this.markOf(card)) === side).length;
    const heading = h("", className(label), h("span.soft", `${role} · ${marked} marked`));
    const thumbs = this.typical[at].slice(0, 4).map((card) => thumb(card, side));
    return h(`section.reference.${side}`, heading, thumbs);
  }

  tile(card) {
    const choice = this.markOf(card);
    const text = choice.action === "label" ? className(choice.label) : choice.action;
    const current = card === this.cards[this.at];
    const props = { title: card.id, ariaCurrent: current, onclick: () => this.flip(card) };
    return h(`figure.tile.${tone(card, choice)}`, props, picture(card), h("figcaption", text));
  }
}
