import { url } from "./page";
import { credential, signInAgain } from "./request";

/** The server sends a heartbeat every 25 seconds. Longer silence means a dead connection. */
const maxSilence = 40_000;
const closeSignedOut = 4401;

export interface SocketOptions {
  /** The route to connect to. It is asked for at each attempt, so that it can say where to resume. */
  route(): string;
  /** Gets each frame's text, heartbeats too. */
  receive(text: string): void;
  /** Told of each connection, and of each loss or failed attempt. */
  changed?(connected: boolean): void;
  /** By default, the browser goes to sign in. */
  signedOut?(): void;
}

/** A WebSocket that reconnects until it is closed. */
export class Socket {
  private socket?: WebSocket;
  private timer = 0;
  private failures = 0;
  private readonly listening = new AbortController();

  constructor(private readonly options: SocketOptions) {
    const hurry = (): void => {
      if (!this.socket && !document.hidden) this.connect();
    };
    addEventListener("online", hurry, { signal: this.listening.signal });
    document.addEventListener("visibilitychange", hurry, { signal: this.listening.signal });
    this.connect();
  }

  /** Sends a frame if connected, and reports whether it did. */
  send(text: string): boolean {
    if (this.socket?.readyState !== WebSocket.OPEN) return false;
    this.socket.send(text);
    return true;
  }

  close(): void {
    this.listening.abort();
    this.discard();
  }

  private connect(): void {
    this.discard();
    const socket = new WebSocket(
      location.origin.replace(/^http/, "ws") + url(this.options.route()),
      credential?.protocols(),
    );
    this.socket = socket;
    this.watch();
    socket.onopen = () => this.options.changed?.(true);
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      this.failures = 0;
      this.watch();
      this.options.receive(data);
    };
    socket.onclose = ({ code }) => {
      if (code === closeSignedOut) (this.options.signedOut ?? signInAgain)();
      if (this.socket === socket) this.retry(); // by then a framed page may have a new credential
    };
  }

  private watch(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.retry(), maxSilence);
  }

  private retry(): void {
    this.discard();
    const pause = Math.min(250 * 2 ** this.failures++, 8000);
    this.timer = setTimeout(() => this.connect(), pause * (0.5 + Math.random() / 2));
    this.options.changed?.(false);
  }

  private discard(): void {
    clearTimeout(this.timer);
    if (!this.socket) return;
    this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
    this.socket = undefined;
  }
}
