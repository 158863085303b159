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
  text?: { done?: string; tail?: string; plain?: string };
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

  constructor(readonly list: HTMLElement) {}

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
    if (stream) this.grow(stream);
  }

  /** Removes what was streaming and is not stored. */
  dropUnfinished(except: number[] = []): void {
    this.tail = [];
    for (const item of this.list.querySelectorAll("[data-streaming]")) {
      if (!except.includes(placeOf(item))) item.remove();
    }
  }

  private insert(at: number, html: string): void {
    let before = this.list.lastElementChild;
    while (before && placeOf(before) > at) before = before.previousElementSibling;
    this.list.insertBefore(parse(html), before ? before.nextSibling : this.list.firstChild);
  }

  private grow({ at, thought, text }: Growth): void {
    const reply = itemAt(at);
    if (!reply) return;
    if (thought) {
      find(".reasoning", reply).hidden = false;
      find(".reasoning > div", reply).append(thought);
    }
    const prose = find(".prose", reply);
    if (text?.plain) {
      ([...prose.querySelectorAll("p, li, td, pre > code")].at(-1) ?? prose).append(text.plain);
    } else if (text) {
      for (const node of this.tail) node.remove();
      const tail = parse(text.tail ?? "");
      this.tail = [...tail.childNodes];
      prose.append(parse(text.done ?? ""), tail);
    }
  }
}
