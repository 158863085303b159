// OpenAI Agents SDK over chat completions, with needsApproval. History and the paused run are
// kept in memory.
import {
  Agent,
  type AgentInputItem,
  OpenAIProvider,
  Runner,
  type RunState,
  setTracingDisabled,
  tool,
} from "@openai/agents";
import { MAX_ROUNDS, MODEL_URL, type OnText, serve, tools } from "./server.ts";

setTracingDisabled(true);

const runner = new Runner({
  modelProvider: new OpenAIProvider({ baseURL: MODEL_URL, apiKey: "none", useResponses: false }),
  tracingDisabled: true,
});

const agent = new Agent({
  name: "desk",
  model: "scripted",
  tools: tools.map(({ name, description, schema, run }) =>
    tool({ name, description, parameters: schema, execute: run, needsApproval: name === "refund" }),
  ),
});

type Paused = RunState<undefined, typeof agent>;

serve(() => {
  let history: AgentInputItem[] = [];
  let paused: Paused | undefined;

  async function advance(input: AgentInputItem[] | Paused, onText: OnText): Promise<string[]> {
    const result = await runner.run(agent, input, { stream: true, maxTurns: MAX_ROUNDS });
    for await (const event of result) {
      if (event.type === "raw_model_stream_event" && event.data.type === "output_text_delta") onText(event.data.delta);
    }
    await result.completed;
    const waiting = result.interruptions.map((item) => item.rawItem.callId);
    paused = waiting.length > 0 ? result.state : undefined;
    if (!paused) history = result.history;
    return waiting;
  }

  return {
    say: (text, onText) => advance([...history, { role: "user", content: text }], onText),
    approve(onText) {
      if (!paused) throw new Error("nothing waits");
      for (const item of paused.getInterruptions()) paused.approve(item);
      return advance(paused, onText);
    },
  };
});
