// The spot check. It is blind: no label, suggestion, neighbour or file name is on screen.

import { REMOVE, SKIP, examples, labelled, pickClass, picture, undo, zoom } from "./cards.js";
import { ask } from "./dialogs.js";
import { bar, button, className, fill, h, kbd, number, plural } from "./dom.js";
import { change, get, session, settled } from "./session.js";

const SIZES = [50, 100, 200, 500];
// Its answers are undone apart from the queue's steps, which would show their labels.
const AUTHOR = " spot";

const percent = (share, round = Math.round) => `${(round(1000 * share) / 10).toFixed(1)}%`;
const range = ({ low, high }) => `${percent(low, Math.floor)} to ${percent(high, Math.ceil)}`;
const rate = (result) => (result.rate === null ? "Unknown" : percent(result.rate));

export class SpotView {
  static title = "Spot check";
  static key = "P";
  element = h(".spot");
  typical = new Map();

  constructor(redraw) {
    this.redraw = redraw;
  }

  async load() {
    await settled();
    const { size, waiting, results } = await get("spot");
    Object.assign(this, { size, waiting, results });
    this.redraw();
    const dealt = new Set(waiting.map(({ row }) => row));
    for (const name of waiting.length ? this.shortlist() : []) {
      examples(name).then((cards) => {
        this.typical.set(
          name,
          cards.filter(({ row }) => !dealt.has(row)),
        );
        this.redraw();
      });
    }
  }

  elsewhere() {
    return this.load();
  }

  /** All the classes if they are few, or none: a choice among some would give the label away. */
  shortlist() {
    const names = session.state.classes.map(({ name }) => name);
    return names.length <= 10 ? names : [];
  }

  async send(path, body) {
    await change(path, body, AUTHOR);
    await this.load();
  }

  async answer(dealt, choice) {
    if (!choice || dealt !== this.waiting[0]) return;
    const body = { entry: dealt.entry, ...choice };
    if (this.waiting.length === 1) return this.send("spot/answer", body);
    this.waiting.shift();
    change("spot/answer", body, AUTHOR).then((saved) => saved || this.load());
    this.redraw();
  }

  async giveUp() {
    const body = `The ${plural(this.waiting.length, "image")} left will count as “can’t tell”, which widens the interval. You can also leave now and go on later.`;
    const key = await ask("End this spot check?", body, { Enter: "End it", Escape: "Go on" });
    if (key === "Enter") await this.send("spot/give-up");
  }

  classCommands() {
    const [dealt] = this.waiting;
    const names = this.shortlist();
    // Where the classes are digits, any other key for them would invite slips.
    const digits = names.every((name) => /^[0-9]$/.test(name));
    return names.map((label, at) => {
      const key = digits ? label : `${(at + 1) % 10}`;
      return { key, label, quiet: true, run: () => this.answer(dealt, labelled(label)) };
    });
  }

  commands() {
    const [dealt] = this.waiting;
    const undoing = { key: "Z", label: "Undo", run: () => undo(AUTHOR).then(() => this.load()) };
    if (!dealt) {
      const deal = (size, at) => ({
        key: `⇧${"ABCD"[at]}`,
        label: `Deal ${size}`,
        run: () => this.send("spot/deal", { size }),
      });
      return [...SIZES.map(deal), undoing];
    }
    const typed = async () => this.answer(dealt, labelled(await pickClass(dealt)));
    return [
      { key: "C", label: "Type the class", run: typed },
      { key: "X", label: "Fits no class", tone: "remove", run: () => this.answer(dealt, REMOVE) },
      { key: "S", label: "Can’t tell", run: () => this.answer(dealt, SKIP) },
      undoing,
      { key: "Space", label: "Zoom", run: () => zoom(dealt) },
      { key: "⇧E", label: "End early", run: () => this.giveUp() },
      ...this.classCommands(),
    ];
  }

  draw() {
    const [dealt, ...ahead] = this.waiting;
    if (!dealt) return fill(this.element, this.overview());
    for (const next of ahead.slice(0, 3)) picture(next, "large");
    const done = this.size - this.waiting.length;
    const classes = this.classCommands().map(({ key, label, run }) => {
      const others = this.typical.get(label) ?? [];
      const pictures = session.state.hasImages && others.slice(0, 4).map((card) => picture(card));
      return button(".answer", run, kbd(key), className(label), h(".gap"), pictures);
    });
    const typing = h("p.soft", "Press ", kbd("C"), " and type its name.");
    const count = [bar(done / this.size), `${done + 1} of ${this.size}`];
    fill(
      this.element,
      h("figure.stage", h(".canvas", picture(dealt, "large")), h("figcaption", count)),
      h(".answers", h("h2", "Which class is this?"), classes.length ? classes : typing),
    );
  }

  overview() {
    const [last, ...earlier] = this.results;
    const when = ({ time }) =>
      new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const counts = ({ wrong, unsure, size }) =>
      `${wrong} wrong${unsure ? ` and ${unsure} unsure` : ""} among ${size}`;
    const start = this.commands()
      .slice(0, SIZES.length)
      .map(({ key, label, run }) => button(".command", run, kbd(key), label));
    return h(
      ".sheet",
      last &&
        h(
          "section.result",
          h("h3", "Wrong labels left in the default export"),
          h("p.rate", rate(last)),
          h("p.interval", `95% interval: ${range(last)}`),
          h(
            "p.soft",
            `${counts(last)}, drawn from ${number(last.population)} rows as they stood on ${when(last)}.`,
          ),
        ),
      h("h2", last ? "Check again" : "How many wrong labels are left?"),
      h(
        "p",
        "You name the class of randomly drawn images, without seeing their labels. The answers give the error rate of the default export, with an exact 95% interval, and count as decisions too.",
      ),
      h(
        "p.soft",
        "With no error found, 50 images bound the rate at about 7%, 200 at 2% and 500 at 0.7%.",
      ),
      h(".options", start),
      earlier.length > 0 &&
        h(
          "table",
          earlier.map((result) =>
            h(
              "tr",
              [when(result), counts(result), rate(result), range(result)].map((cell) =>
                h("td", cell),
              ),
            ),
          ),
        ),
    );
  }
}
