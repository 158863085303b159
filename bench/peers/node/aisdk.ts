// Vercel AI SDK: ToolLoopAgent with toolApproval. History is kept in memory.
import { createOpenAI } from "@ai-sdk/openai";
import { isStepCount, type ModelMessage, ToolLoopAgent, tool } from "ai";
import { MAX_ROUNDS, MODEL_URL, type OnText, serve, tools } from "./server.ts";

const agent = new ToolLoopAgent({
  model: createOpenAI({ baseURL: MODEL_URL, apiKey: "none" }).chat("scripted"),
  tools: Object.fromEntries(
    tools.map((t) => [t.name, tool({ description: t.description, inputSchema: t.schema, execute: t.run })]),
  ),
  toolApproval: { refund: "user-approval" },
  stopWhen: isStepCount(MAX_ROUNDS),
});

serve(() => {
  const messages: ModelMessage[] = [];
  let waiting: string[] = [];

  async function advance(message: ModelMessage, onText: OnText): Promise<string[]> {
    messages.push(message);
    waiting = [];
    const result = await agent.stream({ messages });
    for await (const part of result.stream) {
      if (part.type === "text-delta") onText(part.text);
      else if (part.type === "tool-approval-request") waiting.push(part.approvalId);
      else if (part.type === "error") throw part.error;
    }
    messages.push(...(await result.responseMessages));
    return waiting;
  }

  return {
    say: (text, onText) => advance({ role: "user", content: text }, onText),
    approve(onText) {
      const content = waiting.map((approvalId) => ({
        type: "tool-approval-response" as const,
        approvalId,
        approved: true,
      }));
      return advance({ role: "tool", content }, onText);
    },
  };
});
