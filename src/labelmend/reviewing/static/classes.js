// The classes: adding one, and merging two.

import { classItems, classPreview, undo } from "./cards.js";
import { ask, pick } from "./dialogs.js";
import { bar, className, fill, h, number } from "./dom.js";
import { change, session } from "./session.js";

export class ClassesView {
  static title = "Classes";
  static key = "M";
  element = h(".classes");

  constructor(redraw) {
    this.redraw = redraw;
  }

  async load() {
    this.redraw();
  }

  elsewhere() {
    this.redraw();
  }

  async add() {
    const item = await pick("Name the new class", classItems(), {
      create: (name) => ({ name, isNew: true }),
    });
    if (item?.isNew) await change("classes", { name: item.name });
    this.redraw();
  }

  async merge() {
    const options = { preview: classPreview() };
    const source = await pick("Merge which class?", classItems(), options);
    const others = classItems().filter(({ name }) => name !== source?.name);
    const target = source && (await pick(`Merge ${source.name} into…`, others, options));
    if (!target) return;
    const body = [
      "Every ",
      className(source.name),
      " will count as ",
      className(target.name),
      ", in all splits.",
    ];
    if ((await ask("Merge two classes?", body, { Enter: "Merge", Escape: "Cancel" })) === "Enter") {
      await change("classes", { name: source.name, into: target.name });
    }
    this.redraw();
  }

  async separate() {
    const items = session.state.merges.map(([name, target]) => ({ name, note: `in ${target}` }));
    const item = await pick("Separate which class?", items);
    if (!item) return;
    const body = [
      className(item.name),
      " will be a class of its own again. Decisions made for the joint class since the merge",
      " could mean either part, so their images go back to the queue.",
    ];
    const options = { Enter: "Separate", Escape: "Cancel" };
    if ((await ask("Take back this merge?", body, options)) === "Enter") {
      await change("separate", { name: item.name });
    }
    this.redraw();
  }

  commands() {
    const merged = session.state.merges.length > 0;
    return [
      { key: "N", label: "New class", run: () => this.add() },
      { key: "J", label: "Merge two classes", run: () => this.merge() },
      { key: "S", label: "Separate", run: merged && (() => this.separate()) },
      { key: "Z", label: "Undo", run: () => undo().then(this.redraw) },
    ];
  }

  draw() {
    const { classes, merges } = session.state;
    const most = Math.max(1, ...classes.map(({ rows }) => rows));
    const lines = classes.map(({ name, rows, flagged }) => {
      const held = merges
        .filter(([, target]) => target === name)
        .map(([old]) => h("span.tag", className(old)));
      const link = h(
        "a",
        { href: `#${new URLSearchParams({ view: "Q", given: name })}` },
        className(name),
      );
      const cells = [[link, held], bar(rows / most), number(rows), number(flagged)];
      return h(
        "tr",
        cells.map((cell) => h("td", cell)),
      );
    });
    const head = h(
      "tr",
      ["Class", "", "Rows", "Flagged, undecided"].map((title) => h("th", title)),
    );
    fill(this.element, h(".sheet", h("table", head, lines)));
  }
}
