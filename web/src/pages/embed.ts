// The chat inside another site's <countersign-chat>.
import { Chat } from "../chat/chat";
import "../embed/frame.css";
import type { PageFunction } from "../chat/functions";
import type { FinishedCall } from "../embed/countersign-chat";
import { fetchFilesWithPass } from "../embed/files";
import { HostPage } from "../embed/host";
import type { Offered } from "../embed/messages";
import { Pass } from "../embed/pass";
import { find, on, parse } from "../ui/dom";
import { request, setCredential } from "../ui/request";

const frame = find("#frame");
let chat: Chat | undefined;
let functions: PageFunction[] = [];
let context: unknown;

const host = new HostPage(frame.dataset.origin ?? "", (message) => {
  if (message.type === "context") context = message.context ?? undefined;
  else if (message.type === "theme") document.documentElement.dataset.theme = message.theme;
  else if (message.type === "functions") offer(message.functions).catch(refused);
});

/** A faulty definition is for the page's developer to hear of, not its user. */
function refused(error: Error): void {
  host.tell({ type: "error", message: `The page's functions could not be offered. ${error.message}` });
}

async function offer(offered: Offered[]): Promise<void> {
  functions = offered.map((definition) => ({
    level: "L3",
    ...definition,
    run: (args, call) => host.ask({ type: "invoke", name: definition.name, args, call: call.id }),
  }));
  chat?.setFunctions(functions);
  if (!chat || chat.session) return;
  const shown = functions;
  const starters = find(".starters", await draw(""));
  if (shown === functions) frame.querySelector(".starters")?.replaceWith(starters);
}

async function draw(session: unknown): Promise<DocumentFragment> {
  const response = await request("/embed/chat", { method: "POST", body: JSON.stringify({ session, functions }) });
  return parse(await response.text());
}

async function goTo(session: string): Promise<void> {
  await host.ask({ type: "remember", session });
  location.reload();
}

async function start(): Promise<void> {
  const session = await host.ask({ type: "start" });
  const pass = new Pass(host);
  setCredential(pass);
  await pass.renew();
  frame.replaceChildren(await draw(session));
  chat = new Chat(find("#chat"), {
    functions,
    context: () => context,
    created: (session) => host.ask({ type: "remember", session }),
    finished: ({ call_id, tool, status }) =>
      host.tell({ type: "finished", call: { id: call_id, tool, status: status as FinishedCall["status"] } }),
    refused,
    gone: () => goTo(""),
  });
  host.tell({ type: "ready" });
}

on(frame, "click", "[data-go]", ({ dataset }) => goTo(dataset.go ?? ""));
on(frame, "click", "[data-reload]", () => location.reload());
fetchFilesWithPass(frame);
start().catch((error: Error) => {
  host.tell({ type: "error", message: (error.cause instanceof Error ? error.cause : error).message });
  find(".starting").remove();
  find(".failed p").textContent = error.message;
  find(".failed").hidden = false;
});
