// What the gate does behind a card, as the person sees it.
import { expect, say, test } from "./harness";

const refund = { tool: "refund", args: { order_id: "1042", amount: 500 } };

test("a note and a refund run once each, though the server restarts between them", async ({
  page,
  serve,
  model,
  witness,
}) => {
  model.reply({ tool: "note", args: { text: "a" } }, refund).reply("Both are done.");
  const app = await serve();
  await app.signIn(page);
  await say(page, "Note it and refund it");
  await expect(page.locator(".call-notice")).toHaveAttribute("data-status", "ok");
  await expect(page).toHaveTitle("(1) Note it and refund it · Countersign");
  await app.stop();
  await app.start();
  await page.goto(`${app.url}/inbox`);
  await page.getByRole("button", { name: "Confirm" }).click();
  await page.getByRole("link", { name: "Open the chat" }).click();
  await expect(page.getByText("Both are done.").first()).toBeVisible();
  await expect(page).toHaveTitle("Note it and refund it · Countersign");
  expect(witness.requests.map(({ path }) => path)).toEqual(["/note", "/refund"]);
});

test("after an edit, the model's repeat of the original gets no card", async ({ page, serve, model, witness }) => {
  model.reply(refund).reply(refund);
  witness.answers["/refund"] = { body: { receipt: "R-77" } };
  await (await serve()).signIn(page);
  await say(page, "Refund it");
  const card = page.getByRole("group", { name: "refund" });
  await card.getByRole("button", { name: "Modify" }).click();
  await card.getByRole("textbox", { name: "amount" }).fill("300");
  await expect(card.locator("[data-effect] ins")).toHaveText("300");
  await expect(card.getByRole("button", { name: "Confirm" })).toBeInViewport({ ratio: 1 });
  await card.getByRole("button", { name: "Confirm" }).click();
  await expect(page.getByText("the same call has just been decided")).toBeVisible();
  await expect(card).toHaveCount(1);
  expect(witness.bodies("refund")).toEqual(['{"order_id":"1042","amount":300}']);

  await card.getByText("Details", { exact: true }).click();
  await expect(card.getByText("Raw JSON")).toBeVisible();
  await expect(card.getByText("R-77", { exact: true })).toHaveCount(1);
});

test("an open card's buttons follow the viewer's role", async ({ page, serve, model, witness }) => {
  model.reply(refund);
  const app = await serve();
  app.addUser("olga", "operator");
  await app.signIn(page, "olga");
  await say(page, "Refund it");
  const card = page.getByRole("group", { name: "refund" });
  await expect(card).toBeVisible();
  app.run("user", "set", "olga", "--role", "user");
  await expect(card.getByRole("button")).toHaveText(["Withdraw"]);
  await expect(card).toContainText("Only an operator or an admin may decide this call.");
  app.run("user", "set", "olga", "--role", "operator");
  await expect(card.getByRole("button")).toHaveText(["Confirm", "Modify", "Reject", "Withdraw"]);
  expect(witness.bodies("refund")).toEqual([]);
});

test("people see a tool's own name, and the model a legal one", async ({ page, serve, model, witness }) => {
  const names = ["captures.refund", "订单_查询", "long_".repeat(14)];
  const tools = names.map((name) => witness.tool("echo", "L3", {}, { name }));
  await (await serve({ tools })).signIn(page);
  await say(page, "Hello");
  await expect(page.locator(".prose")).toHaveText("Done.");
  const offered = [...JSON.stringify(model.requests[0]).matchAll(/"name":"([^"]*)"/g)]
    .map(([, name = ""]) => name)
    .filter((name) => name !== "withdraw_call");
  expect(new Set(offered).size).toBe(names.length);
  for (const name of offered) expect(name).toMatch(/^[\w-]{1,64}$/);

  model.reply(...offered.map((tool) => ({ tool, args: {} })));
  await page.setViewportSize({ width: 390, height: 844 });
  await page.getByRole("textbox", { name: "Message" }).fill("Use");
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("them");
  await page.keyboard.press("Enter");
  for (const name of names) await expect(page.getByRole("group", { name })).toContainText(name);
  await expect(page.locator(".bubble").last()).toHaveText(/Use\nthem/);
  expect(await page.locator(".scroller").evaluate((part) => part.scrollWidth - part.clientWidth)).toBe(0);
});
