import type { Connection } from "./connection";

/** A tool that runs in the page. It passes the same gate as any other. */
export interface PageFunction {
  name: string;
  description: string;
  level: "L1" | "L2" | "L3";
  /** A JSON Schema of the arguments. */
  parameters?: object;
  display?: object;
  examples?: object[];
  undo?: object;
  /** A number that JavaScript would round arrives as a string of its digits. */
  run(args: Record<string, unknown>, call: { id: string }): unknown;
}

const stringOrNumber = /"(?:[^"\\]+|\\.)*"|-?\d[\d.]*(?:[eE][+-]?\d+)?/g;

const digits = (number: string): string => number.replace(/[eE].*|\D/g, "").replace(/^0+|0+$/g, "");

function parseExactly(text: string): unknown {
  const exact = (token: string): boolean => token[0] === '"' || digits(token) === digits(String(Number(token)));
  return JSON.parse(text.replace(stringOrNumber, (token) => (exact(token) ? token : `"${token}"`)));
}

/** Runs the function that an invoke frame names, and sends back what came of it. */
export async function invoke(functions: PageFunction[], text: string, connection: Connection): Promise<void> {
  const frame = parseExactly(text) as { call_id: string; tool: string; arguments: Record<string, unknown> };
  const answer = { type: "result", call_id: frame.call_id };
  let outcome: object;
  try {
    const named = functions.find(({ name }) => name === frame.tool);
    if (!named) throw new Error("The page no longer has this function.");
    const result = await named.run(frame.arguments, { id: frame.call_id });
    outcome = { result: JSON.parse(JSON.stringify(result ?? null, (_, v) => (typeof v === "bigint" ? String(v) : v))) };
  } catch (error) {
    outcome = { error: error instanceof Error ? error.message : String(error) };
  }
  await connection.command({ ...answer, ...outcome });
}
