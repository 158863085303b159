import { expect, expectAccessible, say, test } from "./harness";

test("the trace says where the time went, and what the model was offered, was sent and answered", async ({
  serve,
  model,
  witness,
  person,
}) => {
  const app = await serve({
    system_prompt: "Mind the vault.",
    tools: [
      witness.tool("lookup", "L1", { order_id: "string" }),
      witness.tool("unlock", "L3", { pin: "string" }, { fields: { pin: { secret: true } } }),
    ],
    rules: [{ name: "Locks need their owner", tool: "unlock", approvers: ["requester"] }],
  });
  app.addUser("ann");
  const ann = await person(app, "ann");
  model.fail(503);
  model.reply({ reasoning: "The order comes first." }, { tool: "lookup", args: { order_id: "<b>A</b>" } });
  model.reply({ tool: "unlock", args: { pin: 'ses"ame&' } }).reply("It is open.");
  await say(ann, 'Unlock it with ses"ame&');
  await ann.getByRole("button", { name: "Confirm", exact: true }).click();
  await ann.getByRole("link", { name: /trace/i }).click();

  const totals = ann.getByRole("region", { name: "Totals" });
  for (const text of ["Retries", "Waiting for people", "300 tokens in, 60 out"])
    await expect(totals).toContainText(text);
  const rows = ann.locator(".waterfall > details");
  await expect(rows.locator("> summary")).toHaveText([/Round 1.*1 retry/, /lookup/, /Round 2/, /unlock/, /Round 3/]);
  for (const row of await rows.all()) await row.locator("> summary").click();
  await expect(rows.nth(0)).toContainText("The order comes first.");
  await expect(rows.nth(0)).toContainText("The unlock tool.");
  await expect(rows.nth(1)).toContainText("<b>A</b>");
  await expect(rows.nth(3)).toContainText("Locks need their owner");
  await expect(rows.nth(4)).toContainText('"model": "mock"');
  await expect(ann.getByText("Loading the request…")).toHaveCount(0);
  for (const part of await rows.nth(4).locator(".trace-parts > details:not([open]) > summary").elementHandles()) {
    await part.click();
  }
  await expectAccessible(ann);
  expect(await ann.content()).not.toMatch(/ses[\\"]*ame|Mind the vault/);
  await ann.getByRole("link", { name: "Open the whole body" }).click();
  await expect(ann.locator("body")).toContainText('"tool_calls"');
  expect(await ann.content()).not.toMatch(/ses[\\"]*ame|Mind the vault/);

  const admin = await person(app, "admin", { locale: "zh-CN", colorScheme: "dark" });
  await admin.goto(ann.url().replace(/\/request$/, ""));
  await admin.getByText("第 1 次请求").click();
  await expect(admin.locator(".waterfall")).toContainText("Mind the vault.");
  await expect(admin.locator(".waterfall")).not.toContainText(/ses[\\"]*ame/);
  await expectAccessible(admin);
});
