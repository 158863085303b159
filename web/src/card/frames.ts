// What cards send, and how they word a refusal.

import { newID, t } from "../ui/page";
import { Refusal } from "../ui/request";
import type { Problem } from "./fields";

/** The server's answer to a frame: an ack, or an error. */
export interface Answer {
  type: string;
  call_id?: string;
  code?: string;
  message?: string;
  cause?: string;
  by?: string;
  reason?: string;
  problems?: Problem[];
}

/** Delivers a frame's text and resolves with its answer. Each frame has an id of its own. */
export type Send = (frame: string) => Promise<Answer>;

export type Frame = Record<string, string | boolean | undefined>;

/** Writes a frame. Its arguments go in as the text that they are, so that their numbers keep their digits. */
export function frameText(frame: Frame, args?: string): string {
  const text = JSON.stringify({ id: newID(), ...frame });
  return args === undefined ? text : `${text.slice(0, -1)},"arguments":${args}}`;
}

/** Turns whatever a request threw into an error frame. */
export function failure(error: unknown): Answer {
  if (error instanceof Refusal) return { ...error.details, type: "error", code: error.code, message: error.message };
  return { type: "error", code: "offline", message: t("ui.js.offline") };
}

/** Translates a key that may have no message. */
export function wording(key: string, blanks: Record<string, string>): string | undefined {
  const text = t(key, blanks);
  return text === key ? undefined : text;
}

/** Words an error frame for the viewer. */
export function explain({ code, cause, by = "", reason = "", message = "" }: Answer): string {
  if (code === "stale_digest" && cause !== "preview_failed") return t("card.js.stale");
  return wording(`card.js.cause.${cause}`, { By: by, Reason: reason }) ?? message;
}
