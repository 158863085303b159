// The types of the <countersign-chat> element. This file stands alone: copy it into your project.

/** Wording by language. The empty key is for any other language. */
export type Wording = Partial<Record<"en" | "zh" | "", string>>;

/** A tool that runs in your page. It passes the same gate as any other. */
export interface PageFunction<Arguments = Record<string, unknown>> {
  name: string;
  /** Tells the model what the function does, and when to use it. */
  description: string;
  /** L1 runs by itself, L2 with a notice, and L3, the default, waits for a person. Rules come first. */
  level?: "L1" | "L2" | "L3";
  /** A JSON Schema of the arguments, which are checked against it before the handler gets them. */
  parameters?: object;
  /** How its calls read. In the summary, {name} stands for an argument. */
  display?: { summary?: Wording; fields?: Record<string, Field> };
  /** Phrases for the offline planner. An empty chat offers each starter. */
  examples?: { phrase: string; arguments?: object; language?: "en" | "zh"; starter?: string }[];
  /** The call that reverses this one: each argument is a JSON Pointer such as /result/previous. */
  undo?: { tool: string; arguments?: Record<string, string> };
  /**
   * Returns anything that JSON can hold, or throws to tell the model why not. A number that JavaScript
   * would round arrives as a string of its digits. Use the call's id as an idempotency key.
   */
  handler(args: Arguments, call: { id: string }): unknown;
}

/** How one argument or one member of a result reads. */
export interface Field {
  label?: Wording;
  choices?: Record<string, Wording>;
  /** An ISO 4217 code. With minor, 2500 reads 25.00. */
  currency?: string;
  minor?: boolean;
  multiline?: boolean;
  locked?: boolean;
  secret?: boolean;
}

/** A call that has ended, whether it ran in the page or on the server. */
export interface FinishedCall {
  id: string;
  tool: string;
  status: "ok" | "error" | "invalid" | "denied" | "rejected" | "expired" | "cancelled" | "unknown";
}

export interface CountersignChatElement extends HTMLElement {
  /** What is on screen, as JSON of up to 16 kB. It goes with each message. Assign it again when it changes. */
  context: unknown;
  /** Gets a fresh token from your backend, in place of the token-url attribute. */
  getToken: (() => string | Promise<string>) | undefined;
  /** Offers a function, in place of any of the same name, until the signal aborts or it is unregistered. */
  register<Arguments>(definition: PageFunction<Arguments>, options?: { signal?: AbortSignal }): void;
  unregister(name: string): void;
}

declare global {
  interface HTMLElementTagNameMap {
    "countersign-chat": CountersignChatElement;
  }
  /** These bubble from the element. */
  interface GlobalEventHandlersEventMap {
    "countersign-ready": CustomEvent<null>;
    "countersign-call": CustomEvent<FinishedCall>;
    "countersign-error": CustomEvent<{ message: string }>;
  }
}
