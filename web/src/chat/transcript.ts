// Applies the patches of templates/chat/patch.go.
import { find, parse } from "../ui/dom";
import { morph } from "../ui/morph";

export interface Patch {
  type: "patch";
  seq: number;
  working?: boolean;
  cuts?: [number, number][];
  items?: { at: number; html: string; distant?: boolean }[];
  ended?: boolean;
  stream?: Growth;
  grants?: string;
  news?: News[];
  finished?: { call_id: string; tool: string; status: string }[];
  deleted?: boolean;
}

interface Growth {
  at: number;
  thought?: string;
  text?: Update;
}

interface Update {
  done?: string;
  tail?: string;
  plain?: string;
}

/** A call's outcome. */
export interface News {
  at: number;
  text: string;
}

export const placesPerSeq = 10_000;

export const itemAt = (at: number): HTMLElement | null => document.getElementById(`at-${at}`);

/** An item's place. The button that leads to earlier items comes before them all. */
export const placeOf = (item: Element): number => Number(item.id.slice("at-".length));

/** The list of items. */
export class Transcript {
  /** The nodes of the streaming reply that its next update replaces. */
  private tail: ChildNode[] = [];
  /** What the streaming reply has gained since it was last drawn. */
  private gained: Growth[] = [];

  constructor(readonly list: HTMLElement) {}

  /** Applies a patch, except that a streaming reply's growth waits for draw. */
  apply({ cuts = [], items = [], ended, stream }: Patch): void {
    for (const [from, to] of cuts) {
      for (const item of this.list.querySelectorAll(".item:not([data-lasting])")) {
        if (from <= placeOf(item) && placeOf(item) < to) item.remove();
      }
    }
    if (ended) this.dropUnfinished(items.map(({ at }) => at));
    for (const { at, html, distant } of items) {
      const item = itemAt(at);
      if (item) morph(item, html);
      else if (!distant) this.insert(at, html);
    }
    if (stream) this.gained.push(stream);
  }

  /** Brings the streaming reply up to date. */
  draw(): void {
    const gained = this.gained.splice(0);
    const reply = gained[0] && itemAt(gained[0].at);
    if (!reply?.hasAttribute("data-streaming")) return;
    const thought = gained.map(({ thought }) => thought ?? "").join("");
    if (thought) {
      find(".reasoning", reply).hidden = false;
      find(".reasoning > div", reply).append(thought);
    }
    this.write(
      find(".prose", reply),
      gained.flatMap(({ text }) => text ?? []),
    );
  }

  /** Removes what was streaming and is not stored. */
  dropUnfinished(except: number[] = []): void {
    this.tail = [];
    this.gained = [];
    for (const item of this.list.querySelectorAll("[data-streaming]")) {
      if (!except.includes(placeOf(item))) item.remove();
    }
  }

  private insert(at: number, html: string): void {
    let before = this.list.lastElementChild;
    while (before && placeOf(before) > at) before = before.previousElementSibling;
    this.list.insertBefore(parse(html), before ? before.nextSibling : this.list.firstChild);
  }

  /** Only the last tail is parsed: it stands for the earlier ones, and for the plain text that was added to them. */
  private write(prose: HTMLElement, updates: Update[]): void {
    const last = updates.findLastIndex(({ plain }) => !plain);
    if (last >= 0) {
      for (const node of this.tail) node.remove();
      const tail = parse(updates[last]?.tail ?? "");
      this.tail = [...tail.childNodes];
      prose.append(parse(updates.map(({ done }) => done ?? "").join("")), tail);
    }
    const plain = updates
      .slice(last + 1)
      .map(({ plain }) => plain)
      .join("");
    if (plain) ([...prose.querySelectorAll("p, li, td, pre > code")].at(-1) ?? prose).append(plain);
  }

  /** Takes Undo and Ask again off the calls that a trim has put out of the session's reach. */
  retireActions(): void {
    const trim = [...this.list.querySelectorAll<HTMLElement>("[data-drop]")].at(-1);
    for (const button of trim ? this.list.querySelectorAll<HTMLElement>("[data-last-seq]") : []) {
      if (Number(button.dataset.lastSeq) < Number(trim?.dataset.drop)) button.remove();
    }
  }
}
