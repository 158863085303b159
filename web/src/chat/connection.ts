import type { Answer } from "../card";
import { newID, t } from "../ui/page";
import { Refusal, request, signInAgain } from "../ui/request";
import { Socket } from "../ui/socket";

export interface Listener {
  /** The seq that the page shows, from which a connection resumes. */
  seq(): number;
  /** A new chat has been given its session. */
  created(session: string): void;
  /** Called before anything is resent on a connection. */
  connected(): void;
  disconnected(): void;
  /** Gets each frame that answers none of ours, also as the text that it came in. */
  receive(frame: { type: string }, text: string): void;
  /** The session no longer exists. */
  gone(): void;
}

interface Awaited {
  text: string;
  repeatable: boolean;
  resolve(answer: Answer): void;
}

/** The server takes these once per id. A decision is never resent: by then the person may think otherwise. */
const repeatable = ["message", "retry", "regenerate", "call", "undo"];

/** A chat's link to its session, which it creates on first use. */
export class Connection {
  private socket?: Socket;
  private creating?: Promise<string>;
  private readonly awaited = new Map<string, Awaited>();

  constructor(
    public session: string,
    private readonly listener: Listener,
  ) {
    if (session) this.connect();
  }

  /** Returns the session's id, creating the session if need be. */
  async open(): Promise<string> {
    if (this.session) return this.session;
    this.creating ??= this.create().finally(() => {
      this.creating = undefined;
    });
    return this.creating;
  }

  /** Sends a frame's text, which must have an id, and resolves with its ack or error. */
  readonly send = async (text: string): Promise<Answer> => {
    const { id, type } = JSON.parse(text) as { id: string; type: string };
    if (!this.session) await this.open(); // otherwise at once, so that frames keep their order
    return new Promise((resolve) => {
      const awaited = { text, resolve, repeatable: repeatable.includes(type) };
      if (this.socket?.send(text) || awaited.repeatable) this.awaited.set(id, awaited);
      else resolve(offline());
    });
  };

  /** Like send, for a frame that holds no exact numbers. It throws a Refusal. */
  async command(frame: Record<string, unknown>): Promise<void> {
    const { type, code = "", message = "" } = await this.send(JSON.stringify({ id: newID(), ...frame }));
    if (type === "error") throw new Refusal(code, message);
  }

  private async create(): Promise<string> {
    const { id } = (await (await request("/api/sessions", { method: "POST" })).json()) as { id: string };
    this.session = id;
    this.listener.created(id);
    this.connect();
    return id;
  }

  private connect(): void {
    this.socket = new Socket({
      route: () => `/chat/${this.session}/ws?after=${this.listener.seq()}`,
      receive: (text) => this.receive(text),
      changed: (connected) => (connected ? this.resume() : this.lost()),
    });
  }

  private receive(text: string): void {
    const frame = JSON.parse(text) as Answer & { id?: string };
    const awaited = this.awaited.get(frame.id ?? "");
    this.awaited.delete(frame.id ?? "");
    if (awaited) awaited.resolve(frame);
    else this.listener.receive(frame, text);
  }

  private resume(): void {
    this.listener.connected();
    for (const { text, repeatable } of this.awaited.values()) {
      if (repeatable) this.socket?.send(text);
    }
  }

  private lost(): void {
    this.listener.disconnected();
    for (const [id, awaited] of this.awaited) {
      if (awaited.repeatable) continue;
      this.awaited.delete(id);
      awaited.resolve(offline());
    }
    // A browser does not say why a socket was refused, so ask by other means.
    request(`/api/sessions/${this.session}/events?after=${Number.MAX_SAFE_INTEGER}`).catch(({ code }: Refusal) => {
      if (code === "unauthorized") signInAgain();
      if (code !== "not_found") return;
      this.socket?.close();
      this.listener.gone();
    });
  }
}

function offline(): Answer {
  return { type: "error", code: "offline", message: t("ui.js.offline") };
}
