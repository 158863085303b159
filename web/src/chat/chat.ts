// The chat itself, for any page that renders chat.Panel. A page that another site frames first gives
// ui/request its credential.
import "./chat.css";
import "./composer.css";
import "./prose.css";
import { mountCards } from "../card";
import { find } from "../ui/dom";
import { morph } from "../ui/morph";
import { request } from "../ui/request";
import { announce } from "../ui/toast";
import { mountActions } from "./actions";
import { Attention } from "./attention";
import { complain } from "./complain";
import { Composer } from "./composer";
import { Connection } from "./connection";
import { invoke, type PageFunction } from "./functions";
import { type Message, Outbox } from "./outbox";
import { paced } from "./pace";
import { Scroll } from "./scroll";
import { type Patch, placesPerSeq, Transcript } from "./transcript";

/** What the page around a chat gives it, and hears from it. */
export interface Host {
  functions?: PageFunction[];
  /** What is on screen, sent with each message. */
  context?(): unknown;
  /** A new chat has been given its session. */
  created?(session: string): void;
  /** The chat has been used, or the number of its waiting calls has changed. */
  changed?(): void;
  /** A call has finished. */
  finished?(call: FinishedCall): void;
  /** The server has refused the functions. By default the person is told. */
  refused?(error: Error): void;
  /** The chat has been deleted. */
  gone(): void;
}

export type FinishedCall = NonNullable<Patch["finished"]>[number];

export class Chat {
  private functions: PageFunction[];
  private readonly connection: Connection;
  private readonly transcript: Transcript;
  private readonly scroll: Scroll;
  private readonly attention: Attention;
  private readonly outbox: Outbox;
  private readonly composer: Composer;
  private readonly drawSoon = paced(() => {
    this.transcript.draw();
    this.scroll.follow();
  });

  constructor(
    private readonly root: HTMLElement,
    private readonly host: Host,
  ) {
    this.functions = host.functions ?? [];
    this.transcript = new Transcript(find(".transcript", root));
    this.connection = new Connection(root.dataset.session ?? "", {
      seq: () => Number(root.dataset.seq),
      created: (session) => {
        this.composer.saveDraft();
        host.created?.(session);
      },
      connected: () => this.connected(),
      disconnected: () => this.showConnected(false),
      receive: (frame, text) => this.receive(frame, text),
      gone: () => host.gone(),
    });
    this.scroll = new Scroll(
      root,
      () => this.session,
      () => this.transcript.retireActions(),
    );
    this.attention = new Attention(root, this.scroll);
    this.outbox = new Outbox(find(".outbox", root), this.connection, () => this.scroll.toEnd());
    this.composer = new Composer(
      root,
      this.connection,
      this.send,
      () => this.functions,
      () => {
        this.scroll.toEnd();
        host.changed?.();
      },
    );
    mountCards(root, this.connection.send);
    mountActions(root, this.connection, this.composer, this.send);
    document.addEventListener("visibilitychange", () => document.hidden || this.refreshSwitches());

    for (const message of this.outbox.left()) {
      this.send(message).catch((error: Error) => {
        this.composer.restore(message.text);
        complain(error);
      });
    }
    this.outbox.settle(this.transcript.list);
    this.transcript.retireActions();
  }

  /** Empty until the chat is first used. */
  get session(): string {
    return this.connection.session;
  }

  /** Sends a message in the person's name. */
  readonly send = async (message: Message): Promise<void> => {
    await this.outbox.send({ model: this.composer.model, context: this.host.context?.(), ...message });
    this.host.changed?.();
  };

  /** Replaces the functions that this page runs. */
  setFunctions(functions: PageFunction[]): void {
    this.functions = functions;
    if (this.session) this.offer();
  }

  /** Scrolls to the message that has a seq. */
  reveal(seq: number): Promise<void> {
    return this.scroll.revealAt(seq * placesPerSeq, ".said, .reply");
  }

  private offer(): void {
    // Every connection offers them afresh, so being offline loses nothing.
    this.connection
      .command({ type: "tools", tools: this.functions })
      .catch((error) => error.code === "offline" || (this.host.refused ?? complain)(error));
  }

  private connected(): void {
    this.showConnected(true);
    this.transcript.dropUnfinished(); // the server sends a reply that is still streaming from its start
    if (this.functions.length > 0) this.offer();
  }

  private showConnected(connected: boolean): void {
    const note = find(".reconnecting", this.root);
    if (note.hidden && !connected) announce(note.textContent ?? "");
    note.hidden = connected;
  }

  private receive(frame: { type: string }, text: string): void {
    if (frame.type === "patch") this.apply(frame as Patch);
    else if (frame.type === "invoke") invoke(this.functions, text, this.connection).catch(complain);
    else if (frame.type === "reload") location.reload();
  }

  private apply(patch: Patch): void {
    const wasWorking = this.root.hasAttribute("data-working");
    this.transcript.apply(patch);
    this.root.toggleAttribute("data-writing", patch.stream?.text !== undefined);
    if (!patch.ended && String(patch.seq) === this.root.dataset.seq) {
      this.drawSoon();
      return;
    }
    this.transcript.draw();
    this.transcript.retireActions();
    this.root.dataset.seq = String(patch.seq);
    this.root.toggleAttribute("data-working", patch.working === true);
    this.outbox.settle(this.transcript.list);
    if (patch.grants) morph(find(".grants", this.root), patch.grants);
    this.scroll.follow();
    if (this.attention.update(patch.news ?? [])) this.host.changed?.();
    if (wasWorking && !patch.working) this.announceAnswer();
    for (const call of patch.finished ?? []) this.host.finished?.(call);
    // Switches are no part of a chat's log, but a denial may be due to one, and a success may end one.
    const shown = find(".switched-off", this.root).childElementCount > 0;
    if (patch.finished?.some(({ status }) => shown || status === "denied")) this.refreshSwitches();
    if (patch.deleted) this.host.gone();
  }

  private refreshSwitches(): void {
    request("/switches")
      .then(async (response) => morph(find(".switched-off", this.root), await response.text(), "innerHTML"))
      .catch(() => {}); // the gate goes by the switches whatever the page says
  }

  /** Streaming text is not read out as it comes, which would be noise. */
  private announceAnswer(): void {
    const end = this.transcript.list.lastElementChild;
    if (!end?.matches(".turn-end")) return;
    const said = end.querySelector(".notice p") ?? end.previousElementSibling?.querySelector(".prose");
    if (said?.textContent) announce(said.textContent.slice(0, 600));
  }
}
