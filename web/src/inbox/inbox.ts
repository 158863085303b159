import { find } from "../ui/dom";
import { morph } from "../ui/morph";
import { t, url } from "../ui/page";
import { Socket } from "../ui/socket";
import { announce } from "../ui/toast";
import { showCount } from "./count";

interface Frame {
  count?: number;
  queue?: string;
  call_id?: string;
  call?: string;
}

/**
 * The live list, and the call that is open beside it. Only the person opens a call: one that leaves
 * the list stays open as its receipt, so no other card can slip under a click or a key.
 */
export class Inbox {
  private readonly list = find("#inbox-queue");
  private readonly pane = document.getElementById("inbox-call");
  private socket: Socket;
  private count?: number;
  /** The call that the pane shows, which trails the opened one until its markup arrives. */
  private drawn: string;
  /** The calls that followed the opened one when it was last in the list. */
  private following: string[] = [];

  constructor(private readonly root: HTMLElement) {
    this.drawn = this.opened;
    this.socket = this.connect();
    this.mark();
    addEventListener("popstate", () => {
      this.show(location.pathname.slice(url("/inbox/").length));
      if (location.search && location.search !== this.query) this.filter(location.search);
    });
  }

  get opened(): string {
    return this.root.dataset.opened ?? "";
  }

  private get query(): string {
    return this.root.dataset.query ?? "";
  }

  private get items(): HTMLElement[] {
    return [...this.list.querySelectorAll<HTMLElement>("[data-item]")];
  }

  /** Opens a call, or with an empty id goes back to the list. */
  open(id: string, history: "pushState" | "replaceState" = "pushState"): void {
    if (id === this.opened) return;
    this.show(id);
    window.history[history](null, "", this.address());
  }

  /** Opens the call after or before the opened one, or after or before where that was. */
  step(by: 1 | -1): void {
    const items = this.items;
    const at = items.findIndex(({ dataset }) => dataset.item === this.opened);
    const successor = items.findIndex(({ dataset }) => this.following.includes(dataset.item ?? ""));
    const next = items[at >= 0 ? at + by : Math.max(successor + Math.min(by, 0), 0)];
    if (!next) return;
    this.open(next.dataset.item ?? "", "replaceState");
    next.scrollIntoView({ block: "nearest" });
  }

  /** Lists what another query string selects. */
  filter(query: string): void {
    this.root.dataset.query = query;
    history.replaceState(null, "", this.address());
    this.socket.close();
    this.socket = this.connect();
  }

  private address(): string {
    return url(this.opened ? `/inbox/${this.opened}` : "/inbox") + this.query;
  }

  private show(id: string): void {
    if (id === this.opened) return;
    if (id) this.root.dataset.opened = id;
    else delete this.root.dataset.opened;
    this.drawn = "";
    this.pane?.replaceChildren();
    this.ask();
    this.mark();
  }

  private ask(): void {
    this.socket.send(JSON.stringify({ type: "open", call_id: this.opened }));
  }

  private connect(): Socket {
    return new Socket({
      route: () => `/inbox/live${this.query}`,
      receive: (text: string) => this.receive(JSON.parse(text)),
      changed: (connected: boolean) => {
        find("#inbox-link").textContent = connected ? "" : t("inbox.js.reconnecting");
        if (connected) this.ask();
      },
    });
  }

  private receive({ count, queue, call_id, call }: Frame): void {
    if (count !== undefined) {
      if (count > (this.count ?? count)) announce(t("inbox.js.count", { N: count }));
      this.count = count;
      showCount(count);
    }
    if (queue) {
      morph(this.list, queue, "innerHTML");
      this.mark();
    }
    if (call && this.pane && call_id === this.opened) {
      if (this.drawn === call_id) morph(this.pane, call, "innerHTML");
      else this.pane.innerHTML = call;
      this.drawn = call_id;
    }
  }

  private mark(): void {
    const items = this.items;
    for (const [i, item] of items.entries()) {
      item.ariaCurrent = item.dataset.item === this.opened ? "true" : null;
      if (item.ariaCurrent) this.following = items.slice(i + 1).map(({ dataset }) => dataset.item ?? "");
    }
  }
}
