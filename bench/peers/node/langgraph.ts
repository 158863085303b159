// LangChain: createAgent with humanInTheLoopMiddleware. History is kept by LangGraph's SQLite
// checkpointer. DURABILITY=exit checkpoints only at a pause or a turn's end, not after each step.
import { Command } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAICompletions } from "@langchain/openai";
import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
import { DATA_DIR, MAX_ROUNDS, MODEL_URL, type OnText, serve, tools } from "./server.ts";

const agent = createAgent({
  model: new ChatOpenAICompletions({ model: "scripted", apiKey: "none", configuration: { baseURL: MODEL_URL } }),
  tools: tools.map(({ run, ...fields }) => tool(run, fields)),
  middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
  checkpointer: SqliteSaver.fromConnString(`${DATA_DIR}/checkpoints.db`),
});

const options = {
  streamMode: ["messages", "updates"],
  recursionLimit: 3 * MAX_ROUNDS, // a round is three graph steps: model, middleware, tools
  durability: process.env.DURABILITY,
};

serve((id) => {
  let waiting: string[] = [];

  async function advance(input: Parameters<typeof agent.stream>[0], onText: OnText): Promise<string[]> {
    waiting = [];
    for await (const [mode, chunk] of await agent.stream(input, { ...options, configurable: { thread_id: id } })) {
      if (mode === "messages") {
        if (chunk[0].type === "ai") onText(chunk[0].content);
      } else if (chunk.__interrupt__) {
        waiting = chunk.__interrupt__.flatMap((pause) => pause.value.actionRequests.map((_, i) => `${pause.id}-${i}`));
      }
    }
    return waiting;
  }

  return {
    say: (text, onText) => advance({ messages: [{ role: "user", content: text }] }, onText),
    approve: (onText) =>
      advance(new Command({ resume: { decisions: waiting.map(() => ({ type: "approve" })) } }), onText),
  };
});
