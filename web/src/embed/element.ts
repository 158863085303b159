import { keep, recall } from "../ui/storage";
import type { CountersignChatElement, PageFunction } from "./countersign-chat";
import type { Question, ToFrame, ToHost } from "./messages";

const scriptURL = (document.currentScript as HTMLScriptElement | null)?.src;

/** How long after the frame has loaded its silence means that the server refused this site. */
const patience = 5000;

// A constructed sheet needs no exception in the page's content policy.
const styles = new CSSStyleSheet();
styles.replaceSync(`
  :host { display: block; height: 36rem; overflow: hidden }
  :host([hidden]) { display: none }
  iframe { display: block; width: 100%; height: 100%; border: 0 }
`);

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Copies a value as JSON would, since postMessage refuses the proxies that frameworks keep state in. */
const plain = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value, (_, member) => (typeof member === "bigint" ? String(member) : member)) ?? "null");

/** The host page's side of an embedded chat. The chat itself is in a frame of another origin. */
export class CountersignChat extends HTMLElement implements CountersignChatElement {
  static observedAttributes = ["theme", "lang", "token-url"];
  declare getToken: CountersignChatElement["getToken"];
  private readonly root = this.attachShadow({ mode: "open" });
  private readonly functions = new Map<string, PageFunction>();
  private onScreen: unknown;
  private frame?: HTMLIFrameElement;
  private session?: string;
  private started = false;
  private offering = false;

  constructor() {
    super();
    this.root.adoptedStyleSheets = [styles];
    // A value that was assigned before this script ran would hide the setter.
    this.onScreen = plain(Object.getOwnPropertyDescriptor(this, "context")?.value);
    Reflect.deleteProperty(this, "context");
  }

  get context(): unknown {
    return this.onScreen;
  }

  set context(value: unknown) {
    this.onScreen = plain(value);
    this.post({ type: "context", context: this.onScreen });
  }

  register<Arguments>(definition: PageFunction<Arguments>, { signal }: { signal?: AbortSignal } = {}): void {
    if (!definition.name || typeof definition.handler !== "function") {
      throw new TypeError("A page function needs a name and a handler.");
    }
    if (signal?.aborted) return;
    const own = { ...definition } as PageFunction;
    this.functions.set(own.name, own);
    signal?.addEventListener("abort", () => this.functions.get(own.name) === own && this.unregister(own.name));
    this.offerSoon();
  }

  unregister(name: string): void {
    if (this.functions.delete(name)) this.offerSoon();
  }

  connectedCallback(): void {
    addEventListener("message", this.receive);
    this.load();
  }

  disconnectedCallback(): void {
    removeEventListener("message", this.receive);
    this.frame?.remove();
    this.frame = undefined;
  }

  attributeChangedCallback(name: string, before: string | null, value: string | null): void {
    if (!this.frame || before === value) return;
    if (name === "theme") this.post({ type: "theme", theme: value ?? "" });
    else this.load();
  }

  /** The frame's address, without its query. */
  private get address(): URL {
    const server = this.getAttribute("server")?.replace(/\/*$/, "/") ?? scriptURL;
    if (!server) throw new Error("Load embed.js with a plain script tag, or give the element a server attribute.");
    return new URL("embed", server);
  }

  private load(): void {
    const query = new URLSearchParams({
      origin: location.origin,
      lang: this.closest<HTMLElement>("[lang]")?.lang ?? "",
      theme: this.getAttribute("theme") ?? "",
    });
    const frame = Object.assign(document.createElement("iframe"), { src: `${this.address}?${query}` });
    frame.title = this.getAttribute("label") ?? "Countersign";
    const check = (): void => {
      if (this.frame !== frame || this.started) return;
      this.fail(`${this.address} did not answer. Check that it is up, and that embed.origins has ${location.origin}.`);
    };
    frame.addEventListener("load", () => setTimeout(check, patience));
    this.frame = frame;
    this.started = false;
    this.root.replaceChildren(frame);
  }

  private post(message: ToFrame): void {
    if (this.started) this.frame?.contentWindow?.postMessage(message, this.address.origin);
  }

  /** A route's removals and additions go as one list. */
  private offerSoon(): void {
    if (this.offering) return;
    this.offering = true;
    queueMicrotask(() => this.offer());
  }

  private offer(): void {
    this.offering = false;
    this.post({ type: "functions", functions: plain([...this.functions.values()]) });
  }

  private readonly receive = async ({ source, origin, data }: MessageEvent<ToHost>): Promise<void> => {
    const frame = this.frame;
    if (!source || source !== frame?.contentWindow || origin !== this.address.origin) return;
    if (data.type === "ready") return this.emit("ready");
    if (data.type === "finished") return this.emit("call", data.call);
    if (data.type === "error") return this.fail(data.message);
    const outcome = await this.answer(data)
      .then((value) => ({ value: plain(value) }))
      .catch((error: unknown) => ({ error: messageOf(error) }));
    if (frame === this.frame) this.post({ type: "answer", question: data.question, ...outcome });
  };

  private async answer(question: Question): Promise<unknown> {
    // The page keeps the session, because a browser may deny storage to the frame.
    const key = `session ${this.address} ${this.id}`;
    switch (question.type) {
      case "start":
        this.started = true;
        this.offer();
        this.post({ type: "context", context: this.onScreen });
        this.post({ type: "theme", theme: this.getAttribute("theme") ?? "" });
        return this.session ?? recall(key, "");
      case "remember":
        this.session = question.session;
        return keep(key, question.session);
      case "token":
        return this.getToken ? this.getToken() : this.fetchToken();
      case "invoke": {
        const named = this.functions.get(question.name);
        if (!named) throw new Error("The page no longer has this function.");
        return named.handler(question.args, { id: question.call });
      }
    }
  }

  private async fetchToken(): Promise<string> {
    const address = this.getAttribute("token-url");
    if (!address) throw new Error("Give the element a token-url attribute, or set its getToken.");
    const response = await fetch(address, { cache: "no-store" });
    if (!response.ok) throw new Error(`${address} answered ${response.status}, and not with a token.`);
    return (await response.text()).trim();
  }

  private emit(name: string, detail?: unknown): void {
    this.dispatchEvent(new CustomEvent(`countersign-${name}`, { detail, bubbles: true, composed: true }));
  }

  private fail(message: string): void {
    console.error(`countersign-chat: ${message}`);
    this.emit("error", { message });
  }
}
