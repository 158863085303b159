// All that a host page and its frame can say to each other. Nothing here sends a message or decides a call.
import type { FinishedCall, PageFunction } from "./countersign-chat";

export type Offered = Omit<PageFunction, "handler">;

/** Answers one of the frame's questions. */
export interface Answer {
  type: "answer";
  question: number;
  value?: unknown;
  error?: string;
}

export type ToFrame =
  | Answer
  | { type: "functions"; functions: Offered[] }
  | { type: "context"; context: unknown }
  | { type: "theme"; theme: string };

export type Question =
  | { type: "start" } // answered with the session that the tab last showed
  | { type: "token" }
  | { type: "remember"; session: string }
  | { type: "invoke"; name: string; args: Record<string, unknown>; call: string };

export type ToHost =
  | (Question & { question: number })
  | { type: "ready" }
  | { type: "finished"; call: FinishedCall }
  | { type: "error"; message: string };
