// What the Node peers share: the routes, the WebSocket frames and the four tools.
import { randomUUID } from "node:crypto";
import http from "node:http";
import { type WebSocket, WebSocketServer } from "ws";
import { z } from "zod";

export type OnText = (text: string) => void;

/** Each method advances the turn and resolves to the ids of the calls that now wait. */
export interface Chat {
  say(text: string, onText: OnText): Promise<string[]>;
  /** Called once all the waiting calls are confirmed. */
  approve(onText: OnText): Promise<string[]>;
}

interface Session {
  chat: Chat;
  busy: boolean;
  waiting: Set<string>;
}

export const { MODEL_URL, DATA_DIR } = process.env;
export const MAX_ROUNDS = 8;

const toolAgent = new http.Agent({ keepAlive: true });

function post(name: string): (args: unknown) => Promise<string> {
  const url = new URL(`${process.env.TOOL_URL}/${name}`);
  const options = { method: "POST", agent: toolAgent, headers: { "content-type": "application/json" } };
  return (args) =>
    new Promise((resolve, reject) => {
      const request = http.request(url, options, (response) => {
        let body = "";
        response.setEncoding("utf8");
        response.on("data", (part: string) => {
          body += part;
        });
        response.on("end", () => resolve(body));
        response.on("error", reject);
      });
      request.on("error", reject).end(JSON.stringify(args));
    });
}

const shapes: [string, string, z.ZodRawShape][] = [
  ["lookup", "Look up a record.", { key: z.string(), ms: z.int().optional() }],
  ["ping", "Check the service.", {}],
  ["note", "Save a draft note.", { text: z.string() }],
  ["refund", "Refund an order.", { order: z.string(), amount: z.number().positive() }],
];

export const tools = shapes.map(([name, description, shape]) => ({
  name,
  description,
  schema: z.object(shape),
  run: post(name),
}));

export function serve(newChat: (id: string) => Chat): void {
  const sessions = new Map<string, Session>();
  const sockets = new WebSocketServer({ noServer: true });

  const server = http.createServer((request, response) => {
    if (request.method === "GET" && request.url === "/healthz") return response.end("ok");
    if (request.method !== "POST" || request.url !== "/api/sessions") return response.writeHead(404).end();
    const id = randomUUID();
    sessions.set(id, { chat: newChat(id), busy: false, waiting: new Set() });
    response.writeHead(201, { "content-type": "application/json" }).end(JSON.stringify({ id }));
  });

  server.on("upgrade", (request, socket, head) => {
    const session = sessions.get(/^\/api\/sessions\/([^/]+)\/ws(\?|$)/.exec(request.url ?? "")?.[1] ?? "");
    if (!session) return socket.end("HTTP/1.1 404 Not Found\r\n\r\n");
    sockets.handleUpgrade(request, socket, head, (ws) => attend(session, ws));
  });

  server.keepAliveTimeout = 120_000; // or a busy peer closes a connection just as the client reuses it
  server.listen(Number(process.env.PORT), "127.0.0.1");
}

function attend(session: Session, ws: WebSocket): void {
  const send = (frame: object) => ws.send(JSON.stringify(frame));
  const onText: OnText = (text) => text && send({ type: "text.delta", text });

  async function advance(step: Promise<string[]>): Promise<void> {
    session.busy = true;
    let end: { status: string; error?: string } = { status: "done" };
    try {
      session.waiting = new Set(await step);
    } catch (error) {
      end = { status: "failed", error: String(error) };
    }
    for (const id of session.waiting) send({ type: "approval.requested", call_id: id, digest: "" });
    session.busy = session.waiting.size > 0;
    if (!session.busy) send({ type: "turn.finished", ...end });
  }

  ws.on("error", () => ws.terminate());
  ws.on("message", (data) => {
    let frame: Record<string, string>;
    try {
      frame = JSON.parse(String(data)) ?? {};
    } catch {
      frame = {};
    }
    if (frame.type === "message" && !session.busy) {
      advance(session.chat.say(frame.text, onText));
    } else if (frame.type === "confirm" && session.waiting.delete(frame.call_id)) {
      if (session.waiting.size === 0) advance(session.chat.approve(onText));
    } else {
      send({ type: "error", code: "invalid" });
    }
  });
}
