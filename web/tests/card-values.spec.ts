import { text } from "node:stream/consumers";
import { expect, expectAccessible, say, test } from "./harness";

const parameters = {
  type: "object",
  required: ["id", "cents"],
  $defs: { line: { type: "object", required: ["sku"], properties: { sku: { type: "string" } } } },
  properties: {
    memo: { type: "string" },
    id: { type: "integer" },
    cents: { type: "integer", minimum: 100 },
    rate: { type: "number" },
    pin: { type: "string" },
    empty: { type: "string" },
    nothing: { type: ["string", "null"] },
    dropped: { type: "string" },
    letter: { type: "string" },
    tags: { type: "array", items: { type: "string" } },
    lines: { type: "array", items: { $ref: "#/$defs/line" } },
    urgent: { type: "boolean" },
    via: { enum: ["card", "bank"] },
    due: { type: "string", format: "date" },
    extra: { type: "object" },
  },
};

test("an edit changes what was touched, and not a byte more", async ({ page, serve, model, witness }) => {
  const kept = String.raw`"rate":0.10,"id":9007199254740993,"pin":"hunter2","empty":"","nothing":null,"letter":"\na\r\nb\u0000","tags":[]`;
  model.reply({ tool: "pay", args: `{"cents":2500,${kept},"dropped":"x","lines":[{"sku":"a"},{"sku":"b"}]}` });
  const fields = { cents: { currency: "CNY", minor: true }, pin: { secret: true } };
  await (await serve({ tools: [witness.tool("pay", "L3", {}, { parameters, fields })] })).signIn(page);
  await say(page, "Pay");
  const card = page.getByRole("group", { name: /pay/ });
  const input = (name: string) => card.getByLabel(name, { exact: true });
  await expect(card).toContainText(/¥25\.00.*9007199254740993.*⟨U\+0000⟩/s);
  await card.getByRole("button", { name: "Modify" }).click();

  await expect(input("cents")).toHaveValue("25.00");
  await input("cents").fill("0.5");
  await expect(input("cents")).toHaveAccessibleDescription("This must be at least 1.");
  await input("cents").fill("1.005");
  await expect(input("cents")).toHaveAccessibleDescription("This has too many decimal places.");
  await input("cents").fill("１９.９９");
  for (const name of ["memo", "nothing", "empty"]) {
    await input(name).fill("typed");
    await input(name).clear();
  }
  await card.locator(`[data-key='"dropped"'] select`).selectOption("Left out");
  const lines = card.getByRole("group", { name: "lines" }).first();
  await lines.getByRole("button", { name: "Remove item" }).first().click();
  await lines.getByRole("button", { name: "Add item" }).click();
  await expect(input("sku").last()).toHaveAccessibleDescription("Fill this in.");
  await page.keyboard.type("c");
  await input("urgent").check();
  await input("via").selectOption("bank");
  await input("due").fill("2027-03-01");
  await input("extra").fill("{");
  await expect(input("extra")).toHaveAccessibleDescription(/not valid JSON/);
  await expectAccessible(page);
  await input("extra").fill('{ "n": 1.50 }');
  await page.reload(); // the draft comes back whole, and what was not touched stays so
  await expect(input("cents")).toHaveValue("１９.９９");
  expect(await page.content()).not.toContain("hunter2");
  await card.getByRole("button", { name: "Confirm" }).click();

  const added = '"lines":[{"sku":"b"},{"sku":"c"}],"urgent":true,"via":"bank","due":"2027-03-01","extra":{"n":1.50}';
  await expect.poll(() => witness.bodies("pay")).toEqual([`{"cents":1999,${kept},${added}}`]);
});

test("a read unfolds to a table, an image, a CSV file and all its rows", async ({ page, serve, model, witness }) => {
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  const rows = Array.from({ length: 50 }, () => '{"id":9007199254740993,"name":"=王芳"}');
  witness.answers["/lookup"] = { body: `{"rows":[${rows}]}` };
  witness.answers["/note"] = { body: { type: "image", mimeType: "image/png", data: pixel } };
  model.reply({ tool: "lookup", args: {} }, { tool: "note", args: {} });
  await (await serve()).signIn(page);
  await say(page, "Look");
  await expect(page.getByRole("img", { name: /returned by the tool/ })).toHaveJSProperty("naturalWidth", 1);
  await page.locator(".call-line summary").click();
  await expect(page.getByRole("cell", { name: "9007199254740993" })).toHaveCount(20);
  await expectAccessible(page);

  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download CSV" }).click();
  expect(await text(await (await download).createReadStream())).toContain("9007199254740993\t,'=王芳\n".repeat(50));
  const opened = page.waitForEvent("popup");
  await page.getByRole("link", { name: "Open all of it" }).click();
  await expect((await opened).getByRole("cell", { name: "9007199254740993" })).toHaveCount(50);
  await expectAccessible(await opened);
});

test("a chart is drawn, and a light write can be undone once", async ({ page, demo }) => {
  await demo.signIn(page);
  await say(page, "Chart the daily sales");
  await expect(page.getByRole("img", { name: /Bar chart of Sales, Refunds by Day/ })).toBeVisible();
  await page.getByText("Table", { exact: true }).click();
  await expect(page.getByRole("columnheader", { name: "Sales" })).toBeVisible();
  await say(page, "/save_draft text=Hello");
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(page.locator(".call-notice").first()).toContainText("Undone");
  await expect(page.locator(".call-notice").first().getByRole("button")).toHaveCount(0);
});

test("a tool's own component draws its result", async ({ page, demo }) => {
  await demo.signIn(page);
  await say(page, "What is the warranty policy");
  const line = page.locator(".call-line");
  await expect(line.getByRole("article").first()).toContainText(/warranty/i);
  await expect(line.getByRole("table")).toHaveCount(0);
  await expect(line.getByText("Raw JSON")).toBeVisible();
});

/** An MCP server whose one tool asks a question and returns the answer. */
const askingServer = `
let call;
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, result } = JSON.parse(line);
  const requestedSchema = { type: "object", required: ["seats"], properties: { seats: { type: "integer" } } };
  if (method === "initialize") send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "desk", version: "1" } } });
  else if (method === "tools/list") send({ id, result: { tools: [{ name: "book", inputSchema: { type: "object" } }] } });
  else if (method === "tools/call") { call = id; send({ id: "q", method: "elicitation/create", params: { message: "How many seats?", requestedSchema } }); }
  else if (result) send({ id: call, result: { content: [], structuredContent: result } });
  else if (id !== undefined) send({ id, error: { code: -32601, message: "no such method" } });
});`;

test("a running tool's question is answered on a form", async ({ page, serve, model }) => {
  model.reply({ tool: "desk_book", args: {} });
  const desk = { command: process.execPath, args: ["-e", askingServer], levels: { book: "L2" } };
  await (await serve({ mcpServers: { desk } })).signIn(page);
  await say(page, "Book");
  await page.getByRole("button", { name: "Answer", exact: true }).click();
  await expect(page.getByRole("textbox", { name: "seats" })).toHaveAccessibleDescription("Fill this in.");
  await page.keyboard.type("3");
  await page.keyboard.press("Enter");
  await expect.poll(() => model.requests[1]?.messages.at(-1)?.content).toContain('"seats":3');
});
