// What arrives, breaks or moves while a person is in the middle of something.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { WebSocketRoute } from "@playwright/test";
import { expect, gate, say, test } from "./harness";

const refund = { tool: "refund", args: { order_id: "1001", amount: 500 } };

test("a card never takes focus, typed words never approve, and a late outcome is noticed", async ({
  page,
  serve,
  model,
  witness,
}) => {
  await (await serve()).signIn(page);
  const typing = gate();
  model.reply(typing, refund).reply("A line.\n\n".repeat(60));
  await say(page, "Refund it");
  const composer = page.getByRole("textbox", { name: "Message" });
  await composer.fill("确认");
  typing.open();
  const card = page.getByRole("group", { name: "refund" });
  await expect(page.locator("#announcer")).toContainText("Refund 500 on order 1001");
  await expect(composer).toBeFocused();

  for (const picking of [{ isComposing: true }, { keyCode: 229 }])
    await composer.dispatchEvent("keydown", { key: "Enter", ...picking });
  await expect(composer).toHaveValue("确认");
  await composer.press("Enter");
  await expect(page.locator(".turn-end")).toHaveCount(1);
  await expect(card).not.toBeInViewport();
  expect(witness.bodies("refund")).toEqual([]);

  await page.getByRole("button", { name: "Waiting for a decision: 1" }).click();
  await expect(card).toBeFocused();
  await page.getByRole("button", { name: "Go to the latest message" }).click();
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByRole("button", { name: "Confirm" }).click();
  await page.getByRole("button", { name: "Refund 500 on order 1001 · Done" }).click();
  await expect(card).toBeInViewport();
  await expect(card.getByRole("button", { name: "Confirm" })).toHaveCount(0);
});

test("after a crash, a cut answer is replaced and an unsent message goes once", async ({ page, serve, model }) => {
  const app = await serve();
  await app.signIn(page);
  model.reply("Cut short", gate());
  await say(page, "One");
  await expect(page.locator(".prose")).toHaveText("Cut short");
  await app.stop();
  await expect(page.locator(".reconnecting")).toBeVisible();
  await say(page, "Two");
  await app.start();
  await expect(page.locator(".said .bubble")).toHaveText(["One", "Two"], { timeout: 15_000 });
  await expect(page.locator(".prose").last()).toHaveText("Done.");
  await expect(page.locator(".transcript")).not.toContainText("Cut short");
  await expect(page.locator(".reconnecting")).toBeHidden();
});

test("a silent connection is replaced, and a reload loses no draft or unsent message", async ({ page, serve }) => {
  await page.clock.install();
  let silent: "answers" | "all" | undefined;
  await page.routeWebSocket(/\/ws/, (browser: WebSocketRoute) => {
    const server = browser.connectToServer();
    silent = undefined;
    browser.onMessage((frame) => silent === "all" || server.send(frame));
    server.onMessage((frame) => silent || browser.send(frame));
  });
  await (await serve()).signIn(page);
  await say(page, "One");
  await expect(page.locator(".turn-end")).toHaveCount(1);
  silent = "answers";
  await say(page, "Two");
  await page.clock.fastForward(41_000);
  await expect(page.locator(".turn-end")).toHaveCount(2);

  silent = "all";
  await say(page, "Three");
  await page.getByRole("textbox", { name: "Message" }).fill("Unfinished");
  await page.reload();
  await expect(page.locator(".turn-end")).toHaveCount(3);
  await expect(page.locator(".bubble")).toHaveText(["One", "Two", "Three"]);
  await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue("Unfinished");
});

test("it works over plain HTTP, under an office host name and a sub-path", async ({ page, serve }) => {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const app = await serve({ public_url: `http://office.test:${port}/desk` }, `127.0.0.1:${port}`);

  const link = app.link();
  await page.goto(link); // as a mail scanner would
  await page.goto(`${app.url}/chat/abc`);
  await expect(page).toHaveURL(`${app.url}/signin?next=%2Fchat%2Fabc`);
  await page.goto(link);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("link", { name: "Not now" }).click();
  await say(page, "Hello");
  expect(await page.evaluate(() => isSecureContext)).toBe(false);
  await page.getByRole("button", { name: "Copy answer" }).click();
  await page.getByRole("textbox", { name: "Message" }).press("ControlOrMeta+v");
  await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue("Done.");
  await expect(page).toHaveURL(/\/desk\/chat\/\w+$/);
});

test("a page function cut off by a reload is unknown, and runs in no other tab", async ({ page, demo }) => {
  await page.routeWebSocket(/\/ws/, (browser: WebSocketRoute) => {
    const server = browser.connectToServer();
    browser.onMessage((frame) => frame.includes('"type":"result"') || server.send(frame));
  });
  await demo.signIn(page);
  await say(page, "Hello");
  await expect(page.locator(".turn-end")).toHaveCount(1);
  const other = await page.context().newPage();
  await other.goto(page.url());
  await say(other, "what time is it"); // so its functions are on offer too
  await expect(other.getByText("Time zone", { exact: true })).toBeVisible();
  await expect(other.locator(".turn-end")).toHaveCount(2);

  await say(page, "dark mode");
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await page.reload();
  await expect(other.locator('[data-status="unknown"]')).toBeVisible();
  await expect(other.locator("html")).not.toHaveAttribute("data-theme", "dark");
});
