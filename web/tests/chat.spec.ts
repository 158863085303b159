// Writing, reading and steering a conversation.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, expectAccessible, gate, say, test } from "./harness";

test("the demo: a starter, a card that outlives a reload, and page functions", async ({ page, demo }) => {
  await demo.signIn(page);
  await expect(page.getByText("not a language model")).toBeVisible();
  for (const level of ["L1", "L2", "L3"]) await expect(page.locator(".starters")).toContainText(level);
  await expectAccessible(page);

  await page.getByRole("button", { name: "Refund order 1001" }).click();
  const card = page.getByRole("group", { name: "refund_order" });
  await expect(page.getByRole("img", { name: "A call is waiting" })).toBeVisible();
  await page.reload();
  await card.getByRole("button", { name: "Confirm" }).click();
  await expect(card).toHaveAttribute("data-status", "ok");
  await expect(page.getByRole("img", { name: "A call is waiting" })).toBeHidden();

  await say(page, "what time is it");
  await expect(page.getByText("Time zone", { exact: true })).toBeVisible();
  await say(page, "设备信息");
  await expect(page.getByText("Screen", { exact: true })).toBeVisible();
  await say(page, "切换到深色模式");
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await expect(page.getByRole("button", { name: "Undo" })).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "system");
  await expect(page.getByRole("button", { name: "Undo" })).toHaveCount(1); // the undo's own
});

test("an answer streams as safe Markdown, with reasoning, drafts and tokens", async ({
  page,
  serve,
  model,
  witness,
}) => {
  await (await serve()).signIn(page);
  const [thought, drafted, half] = [gate(), gate(), gate()];
  const call = (fn: object) => ({ delta: { tool_calls: [{ index: 0, id: "a", type: "function", function: fn }] } });
  model.reply(
    { reasoning: "Let me look." },
    thought,
    call({ name: "lookup", arguments: '{"order_id":"10' }),
    drafted,
    call({ arguments: '01"}' }),
  );
  model.reply(
    "**金额：**300 <b>x</b>\n\n| a |\n|---|\n| 1 |\n\n",
    half,
    `![pixel](${witness.url}/pixel)\n\n\`\`\`go\nreturn 1\n\`\`\``,
  );

  await say(page, "Look it up");
  await expect(page.getByText("Let me look.")).toBeHidden();
  await page.getByText("Reasoning").click();
  thought.open();
  await expect(page.getByText('{"order_id":"10')).toBeVisible();
  drafted.open();
  await expect(page.locator(".prose strong")).toHaveText("金额：");
  await expect(page.getByText("Let me look.")).toBeVisible();
  await page.reload(); // joining in mid-answer
  await expect(page.getByRole("cell", { name: "1" })).toBeVisible();
  half.open();

  await expect(page.locator(".turn-end")).toContainText("200 tokens in · 40 out");
  await expect(page.locator(".prose p").first()).toHaveText("金额：300 <b>x</b>");
  await expect(page.getByRole("link", { name: "pixel" })).toBeVisible();
  await expect(page.locator(".code .k")).toHaveText("return");
  await expect(page.getByRole("link", { name: "Trace" })).toHaveAttribute("href", /^\/trace\/\w+\/\d+$/);
  expect(witness.bodies("pixel")).toEqual([]);
  await expectAccessible(page);

  const composer = page.getByRole("textbox", { name: "Message" });
  for (const [name, text] of [
    ["Copy code", /^return 1\n$/],
    ["Copy answer", /^\*\*金额/],
    ["Copy message", /^Look it up$/],
  ] as const) {
    await page.getByRole("button", { name }).click();
    await composer.fill("");
    await composer.press("ControlOrMeta+v");
    await expect(composer).toHaveValue(text);
  }
});

test("a stream that outruns the frames is drawn whole, and the composer grows meanwhile", async ({
  page,
  serve,
  model,
}) => {
  await (await serve()).signIn(page);
  // Each frame comes late, so that it has several updates to draw.
  await page.evaluate(() => {
    window.requestAnimationFrame = (draw: FrameRequestCallback): number => window.setTimeout(draw, 150);
  });
  const words = (count: number): string[] => Array.from({ length: count }, (_, i) => `w${i}`);
  const paragraphs = [words(30), words(900), words(20)].map((paragraph) => paragraph.join(" "));
  const pieces = paragraphs.join("\n\n").match(/.{1,70}/gs) ?? [];
  const begun = gate();
  model.reply(...pieces.flatMap((piece, i) => [begun.then(() => sleep(20 * i)), piece]), gate());
  await say(page, "Go");
  await expect.poll(() => model.requests).toHaveLength(1);
  begun.open();

  const composer = page.getByRole("textbox", { name: "Message" });
  const height = (): Promise<number> => composer.evaluate((field) => field.clientHeight);
  const oneLine = await height();
  await composer.fill("one\ntwo\nthree");
  expect(await height()).toBeGreaterThan(oneLine + 30);
  await expect(page.locator("[data-streaming] .prose p")).toHaveText(paragraphs);
  await expect(page.locator(".prose p").last()).toBeInViewport();
});

test("retry, regenerate and edit neither repeat nor hide a write", async ({ page, serve, model, witness }) => {
  await (await serve()).signIn(page);
  const note = { tool: "note", args: { text: "once" } };
  model.reply(note).fail(401).reply("First answer.").reply("Second answer.").reply(note).reply("Third answer.");
  const transcript = page.locator(".transcript");

  await say(page, "Take a note");
  await expect(transcript).toContainText("refused the API key");
  await page.getByRole("button", { name: "Retry" }).click();
  await expect(transcript).toContainText("First answer.");
  await page.getByRole("button", { name: "Regenerate" }).click();
  await expect(transcript).toContainText("Second answer.");
  await expect(transcript).not.toContainText("First answer.");
  await expect(page.getByRole("button", { name: "Regenerate" })).toBeVisible();

  await page.getByRole("button", { name: "Edit and resend" }).click();
  await page.getByRole("textbox", { name: "Edited text" }).fill("Take it again");
  await page.keyboard.press("Enter");
  for (const _ of ["live", "reloaded"]) {
    await expect(transcript).toContainText("Third answer.");
    await expect(transcript).not.toContainText(/Second answer|Take a note/);
    await expect(transcript.locator('[data-status="ok"]')).toHaveCount(1);
    await page.reload();
  }
  expect(witness.bodies("note")).toEqual(['{"text":"once"}']);
});

test("stop keeps the text; a limit says what was done; trimming is noted", async ({ page, serve, model, witness }) => {
  const models = [{ name: "small", base_url: `${model.url}/v1`, model: "mock", context_window: 4096 }];
  const undo = { tool: "note", arguments: { text: "/arguments/text" } };
  const tools = [
    witness.tool("lookup", "L1", { order_id: "string" }),
    witness.tool("note", "L2", { text: "string" }, { undo }),
  ];
  await (await serve({ models, tools, limits: { max_rounds: 2 } })).signIn(page);
  model.reply("Half an ans", gate());
  await say(page, "Go");
  await expect(page.locator(".prose")).toHaveText("Half an ans");
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(page.getByText("You stopped this turn.")).toBeVisible();
  await expect(page.locator(".prose")).toHaveText("Half an ans");

  model.reply({ tool: "lookup", args: { order_id: "1" } }).reply({ tool: "note", args: { text: "2" } });
  await say(page, "Work");
  await expect(page.locator(".turn-end li")).toHaveText(["lookup · Done", "note · Done"]);
  await page.getByRole("button", { name: "Continue" }).click();
  await expect(page.locator(".prose").last()).toHaveText("Done.");
  await expect(page.getByRole("button", { name: "Undo" })).toBeVisible();

  for (const turn of [4, 5, 6]) {
    await say(page, "word ".repeat(1200));
    await expect(page.locator(".turn-end")).toHaveCount(turn);
  }
  await expect(page.getByText("no longer sees the oldest messages").first()).toBeVisible();
  await expect(page.getByRole("button", { name: "Undo" })).toHaveCount(0);
  await page.reload();
  await expect(page.locator(".call-notice").getByRole("button")).toHaveCount(0);
});

test("attachments, the model picker and export", async ({ page, serve, model, witness }) => {
  const base_url = `${model.url}/v1`;
  const app = await serve({
    models: [
      { name: "plain", base_url, model: "one" },
      { name: "seeing", base_url, model: "two", images: true },
    ],
    tools: [witness.tool("note", "L1", { pin: "string", id: "integer" }, { fields: { pin: { secret: true } } })],
  });
  await app.signIn(page);
  const attach = (name: string, buffer: Buffer, mimeType = "text/plain") =>
    page.locator('[type="file"]').setInputFiles({ name, mimeType, buffer });
  const picture = await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 40 } });
  const toasts = page.locator("#toasts");

  await attach("a.png", picture, "image/png");
  await expect(toasts).toContainText("does not take images");
  await attach("big.txt", Buffer.alloc((256 << 10) + 1, "a"));
  await expect(toasts).toContainText("big.txt is too large");
  await attach("gbk.csv", Buffer.from([0xbd, 0xf0, 0xb6, 0xee]));
  await expect(toasts).toContainText("Save it as UTF-8");

  await page.getByRole("combobox", { name: "Model" }).selectOption("seeing");
  await attach("订单.html", Buffer.from("\ufeff<h1>金额</h1>", "utf16le"), "text/html");
  await page.getByRole("textbox", { name: "Message" }).evaluate(
    (field, bytes) => {
      const carrying = (file: File) => {
        const data = new DataTransfer();
        data.items.add(file);
        return { bubbles: true, clipboardData: data, dataTransfer: data };
      };
      field.dispatchEvent(
        new ClipboardEvent("paste", carrying(new File([new Uint8Array(bytes)], "pasted.png", { type: "image/png" }))),
      );
      field.dispatchEvent(new DragEvent("drop", carrying(new File(["dropped text"], "dropped.txt"))));
    },
    [...picture],
  );
  model.reply({ tool: "note", args: '{"pin":"hunter2","id":9007199254740993}' }).reply("Noted.");
  await say(page, "Read these");
  await expect(page.locator(".turn-end")).toContainText("seeing");
  await expect(page.getByRole("img", { name: "pasted.png" })).toHaveJSProperty("naturalWidth", 40);
  for (const part of ['"model":"two"', "\\n<h1>金额</h1>", "dropped text", "data:image/png"]) {
    expect(JSON.stringify(model.requests[0])).toContain(part);
  }
  const served = await page.request.get(
    app.url + (await page.getByRole("link", { name: "订单.html" }).getAttribute("href")),
  );
  expect(served.headers()["content-type"]).toBe("text/plain; charset=utf-8");

  for (const format of ["Markdown", "JSON"]) {
    await page.getByLabel("Chat options").click();
    const [file] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: `Export as ${format}` }).click(),
    ]);
    const text = readFileSync(await file.path(), "utf8");
    expect(text).toMatch(/Read these[\s\S]*9007199254740993[\s\S]*Noted\./);
    expect(text).not.toContain("hunter2");
  }
  await page.reload();
  await expect(page.getByRole("combobox", { name: "Model" })).toHaveValue("seeing");
});

test("a tool from the palette meets the gate, and a grant can be revoked", async ({ page, serve, witness }) => {
  await (await serve({ rules: [{ tool: "refund", grant: "1h" }] })).signIn(page);
  await page.getByRole("textbox", { name: "Message" }).fill("/");
  await expect(page.getByRole("option")).toHaveCount(3);
  await expectAccessible(page);
  await page.keyboard.type("ref");
  await page.keyboard.press("Enter");
  const dialog = page.getByRole("dialog", { name: "refund" });
  await dialog.getByRole("textbox", { name: /amount/i }).fill("0.10");
  await page.keyboard.press("Enter");

  const card = page.getByRole("group", { name: "refund" });
  await card.getByRole("checkbox").check();
  expect(witness.bodies("refund")).toEqual([]);
  await card.getByRole("button", { name: "Confirm" }).click();
  await expect.poll(() => witness.bodies("refund")).toEqual(['{"amount":0.10}']);
  await page.getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByRole("button", { name: "Revoke" })).toBeHidden();
});
