import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

abstract class Mock {
  url = "";
  private readonly server = createServer(async (request, response) =>
    this.answer(request, await text(request), response),
  );

  protected abstract answer(request: IncomingMessage, body: string, response: ServerResponse): Promise<void>;

  async start(): Promise<this> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }
}

/** A promise that a test resolves by hand, to hold a reply or a tool at a known point. */
export function gate(): Promise<void> & { open(): void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

/** A piece of a reply: text, a call (its arguments as text keep their digits), reasoning, a raw delta, or a pause. */
export type Part =
  string | { tool: string; args: object | string } | { reasoning: string } | { delta: object } | Promise<void>;

/** An OpenAI-style model that gives its scripted replies in order, and then "Done.". */
export class MockModel extends Mock {
  /** The body of each request. */
  readonly requests: { model: string; messages: { role: string; content: unknown }[] }[] = [];
  private readonly script: (Part[] | number)[] = [];

  reply(...parts: Part[]): this {
    this.script.push(parts);
    return this;
  }

  fail(status: number): this {
    this.script.push(status);
    return this;
  }

  protected async answer(_: IncomingMessage, body: string, response: ServerResponse): Promise<void> {
    this.requests.push(JSON.parse(body));
    const parts = this.script.shift() ?? ["Done."];
    if (typeof parts === "number") {
      response.writeHead(parts, { "content-type": "application/json" }).end('{"error":{"message":"scripted failure"}}');
      return;
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (delta: object, finish_reason?: string, usage?: object): boolean =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`);
    let calls = 0;
    for (const part of parts) {
      if (part instanceof Promise) await part;
      else if (typeof part === "string") send({ content: part });
      else if ("reasoning" in part) send({ reasoning_content: part.reasoning });
      else if ("delta" in part) send(part.delta);
      else {
        const args = typeof part.args === "string" ? part.args : JSON.stringify(part.args);
        send({
          tool_calls: [
            { index: calls, id: `call_${calls++}`, type: "function", function: { name: part.tool, arguments: args } },
          ],
        });
      }
    }
    send({}, calls > 0 ? "tool_calls" : "stop", { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 });
    response.end("data: [DONE]\n\n");
  }
}

/** How the witness answers a path. A body that is text is sent as it is. */
export interface Answer {
  body?: object | string;
  status?: number;
  after?: Promise<void>;
}

/** A tool server that records what really reached it. */
export class Witness extends Mock {
  readonly requests: { path: string; body: string; headers: IncomingHttpHeaders }[] = [];
  /** By path, such as "/refund". The default is {"ok":true}. */
  readonly answers: Record<string, Answer> = {};

  /** The configuration of a tool that posts to /NAME here. Properties maps each argument to its type. */
  tool(name: string, level: string, properties: Record<string, string> = {}, more: object = {}): object {
    const typed = Object.fromEntries(Object.entries(properties).map(([key, type]) => [key, { type }]));
    return {
      name,
      level,
      description: `The ${name} tool.`,
      url: `${this.url}/${name}`,
      parameters: { type: "object", properties: typed },
      ...more,
    };
  }

  /** The bodies that a tool was sent, as text. */
  bodies(name: string): string[] {
    return this.requests.filter(({ path }) => path === `/${name}`).map(({ body }) => body);
  }

  protected async answer(request: IncomingMessage, sent: string, response: ServerResponse): Promise<void> {
    const path = request.url?.split("?")[0] ?? "";
    this.requests.push({ path, body: sent, headers: request.headers });
    const { body = { ok: true }, status = 200, after } = this.answers[path] ?? {};
    await after;
    response
      .writeHead(status, { "content-type": "application/json" })
      .end(typeof body === "string" ? body : JSON.stringify(body));
  }
}
