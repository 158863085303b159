import type { Locator, Page } from "@playwright/test";
import { expect, expectAccessible, gate, say, test } from "./harness";

const cards = (page: Page): Locator => page.getByRole("group", { name: /refund/ });
const button = (card: Locator, name: string): Locator => card.getByRole("button", { name, exact: true });
const refund = (amount: number, order = "1042") => ({ tool: "refund", args: { order_id: order, amount } });

/** Keeps the page's confirms from the server until the gate is opened. */
async function delayConfirms(page: Page, delay: Promise<void>): Promise<void> {
  await page.routeWebSocket(/./, (browser) => {
    const server = browser.connectToServer();
    browser.onMessage(async (frame) => {
      if (String(frame).includes('"confirm"')) await delay;
      server.send(frame);
    });
  });
}

test("in the demo, lowering the amount and confirming is one step", async ({ page, demo }) => {
  await page.setViewportSize({ width: 1280, height: 820 });
  await demo.signIn(page);
  await say(page, "Refund order 1001");
  const card = cards(page);
  await expect(card.getByRole("row", { name: /Refundable/ })).toContainText("¥0.00");
  // The look-up stays a line, so the message, the card and its buttons are in view together.
  await expect(page.locator(".call-line details")).not.toHaveAttribute("open");
  for (const part of [page.locator(".said"), card]) await expect(part).toBeInViewport({ ratio: 1 });
  await expectAccessible(page);
  await button(card, "Modify").click();
  const amount = card.getByRole("textbox", { name: "Amount" });
  await amount.fill("-1");
  await expect(amount).toHaveAccessibleDescription("This must be more than 0.");
  await amount.fill("1500");
  await expect(card).toContainText("left to refund");
  await expectAccessible(page);
  await amount.fill("20.5");
  await button(card, "Confirm").click();
  await expect(card).toHaveAttribute("data-status", "ok");
  await expect(card.getByRole("row", { name: /Amount/ }).locator("ins")).toHaveText("¥20.50");
  await expectAccessible(page);
});

test("a card outlives typed words and a reload, and every tab sees the decision", async ({
  page,
  serve,
  model,
  witness,
}) => {
  model.reply(refund(500)).reply("It still waits.");
  await (await serve()).signIn(page);
  await say(page, "Refund it");
  await expect(cards(page)).toContainText("Refund 500 on order 1042");
  await say(page, "yes 确认");
  await expect(page.getByText("It still waits.").first()).toBeVisible();
  await page.reload();
  const other = await page.context().newPage();
  await other.goto(page.url());
  await expect(button(cards(other), "Confirm")).toBeVisible();
  expect(witness.bodies("refund")).toEqual([]);

  await button(cards(page), "Confirm").dblclick();
  await expect(cards(other)).toContainText("Confirmed by admin");
  await expect(cards(other).getByRole("button")).toHaveCount(0);
  await other.reload();
  await expect(cards(other)).toHaveAttribute("data-status", "ok");
  await expect(cards(other).getByRole("button")).toHaveCount(0);
  expect(witness.bodies("refund")).toEqual(['{"order_id":"1042","amount":500}']);
});

test("each decision touches its own call, and drafts survive the others", async ({ page, serve, model, witness }) => {
  model.reply(refund(1, "A"), refund(2, "B"), refund(3, "C")).reply("All three were paid.");
  await (await serve()).signIn(page);
  await say(page, "Refund three");
  const [first, second, third] = [0, 1, 2].map((n) => cards(page).nth(n)) as [Locator, Locator, Locator];
  await button(first, "Modify").click();
  await first.getByRole("textbox", { name: "amount" }).fill("0.10");
  await button(second, "Reject").click();
  await button(second, "Against policy").click();
  await second.getByText("Details", { exact: true }).click();
  await button(third, "Confirm").click();
  await expect(first.getByRole("listitem").filter({ hasText: "order C" })).toContainText("Done");

  await expect(second.getByText("Raw JSON")).toBeVisible();
  await button(first, "Confirm").click();
  await button(second, "Reject").click();
  await expect(page.getByText("All three were paid.").first()).toBeVisible();
  await expect(cards(page).locator(".call-head .badge")).toHaveText(["Done", "Rejected", "Done"]);
  await expect(second).toContainText(/Rejected by admin.*Against policy/s);
  expect(witness.bodies("refund")).toEqual(['{"order_id":"C","amount":3}', '{"order_id":"A","amount":0.10}']);
});

test("a late decider is told who decided what", async ({ page, serve, model, witness, person }) => {
  model.reply(refund(500));
  const app = await serve();
  app.addUser("olga", "operator");
  const slow = gate();
  await delayConfirms(page, slow);
  await app.signIn(page);
  await say(page, "Refund it");
  await button(cards(page), "Confirm").click();
  const olga = await person(app, "olga");
  const call = await cards(page).getAttribute("data-call");
  await olga.request.post(`${app.url}/api/calls/${call}/decision`, { data: { type: "reject" } });
  slow.open();
  await expect(cards(page).getByRole("alert")).toHaveText("olga already rejected this call. It did not run.");
  expect(witness.bodies("refund")).toEqual([]);
});

test("a confirm that comes after the deadline runs nothing, and the call can be asked for again", async ({
  page,
  serve,
  model,
  witness,
}) => {
  model.reply(refund(500));
  const late = gate();
  await delayConfirms(page, late);
  await (await serve({ rules: [{ tool: "refund", expires: "3s" }] })).signIn(page);
  await say(page, "Refund it");
  await expect(cards(page).locator("count-down")).toBeVisible();
  await button(cards(page), "Confirm").click();
  await expect(cards(page)).toContainText("Expired, not run");
  late.open();
  await expect(cards(page).getByRole("alert")).toContainText(/expired/i);
  await button(cards(page), "Ask again").click();
  await button(cards(page).nth(1), "Withdraw").click();
  await expect(cards(page).nth(1)).toContainText("Withdrawn by admin");
  expect(witness.bodies("refund")).toEqual([]);
});

test("a changed preview asks again, and a failed one no longer applies", async ({ page, serve, model, witness }) => {
  model.reply(refund(500));
  const preview = { method: "POST", url: `${witness.url}/preview` };
  witness.answers["/preview"] = { body: { before: { left: 900 }, after: { left: 400 } } };
  await (await serve({ tools: [witness.tool("refund", "L3", { amount: "number" }, { preview })] })).signIn(page);
  await say(page, "Refund it");
  const card = cards(page);
  await expect(card.locator("ins")).toHaveText("400");
  witness.answers["/preview"] = { body: { before: { left: 600 }, after: { left: 100 } } };
  await button(card, "Confirm").click();
  await expect(card.locator("ins")).toHaveText("100");
  await expect(card).toContainText("The preview has changed");
  witness.answers["/preview"] = { status: 409, body: { error: "the order has shipped" } };
  await button(card, "Confirm").click();
  await expect(card).toContainText(/no longer applies.*the order has shipped/s);
  expect(witness.bodies("refund")).toEqual([]);
});

test("a card that arrives or moves takes no focus, key or stray click", async ({ page, serve, model, witness }) => {
  const typing = gate();
  model.reply(typing, refund(500));
  await (await serve()).signIn(page);
  await say(page, "Refund it");
  const composer = page.getByRole("textbox", { name: "Message", exact: true });
  await composer.fill("a draft");
  // Each of these clicks comes in the same instant as the change, as a click meant for something else would.
  const clickedOnArrival = page.evaluate(
    () =>
      new Promise<void>((resolve) => {
        new MutationObserver((_, observer) => {
          const confirm = document.querySelector<HTMLElement>('[data-do="confirm"]');
          if (!confirm) return;
          observer.disconnect();
          setTimeout(() => resolve(confirm.click()));
        }).observe(document.body, { subtree: true, childList: true });
      }),
  );
  await expect(composer).toBeFocused();
  typing.open();
  await clickedOnArrival;
  const confirm = button(cards(page), "Confirm");
  await expect(confirm).toBeEnabled();
  await expect(composer).toBeFocused();
  await expect(composer).toHaveValue("a draft");

  const place = (await confirm.boundingBox()) ?? { x: 0, y: 0 };
  await page.mouse.move(place.x + 20, place.y + 75);
  await confirm.evaluate(async (element: HTMLElement) => {
    const spacer = document.createElement("div");
    spacer.style.height = "44px";
    element.parentElement?.before(spacer);
    await new Promise((resolve) => setTimeout(resolve));
    element.click();
  });
  await expect(confirm).toBeEnabled();

  await button(cards(page), "Reject").click();
  const reason = cards(page).getByRole("textbox", { name: "Reason" });
  const submits = await reason.evaluate((input) =>
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", keyCode: 229, bubbles: true, cancelable: true })),
  );
  expect(submits).toBe(false);
  await expect(cards(page)).toHaveAttribute("data-status", "waiting");
  expect(witness.bodies("refund")).toEqual([]);
});

test("an edit that needs others is sent for approval", async ({ page, serve, model, witness }) => {
  model.reply(refund(500));
  const rules = [{ name: "Large refunds", tool: "refund", when: "args.amount > 1000", approvers: ["finance"] }];
  await (await serve({ rules })).signIn(page);
  await say(page, "Refund it");
  const card = cards(page);
  await button(card, "Modify").click();
  await card.getByRole("textbox", { name: "amount" }).fill("1,500");
  await button(card, "Send for approval").click();
  await expect(card).toContainText(/Large refunds.*the finance group.*not one of this call's approvers/s);
  await expect(card.locator("ins")).toHaveText("1500");
  expect(witness.bodies("refund")).toEqual([]);
});

test("a grant skips the next card, and an unknown outcome is settled", async ({ page, serve, model, witness }) => {
  model.reply(refund(1)).reply(refund(2));
  const paid = gate();
  witness.answers["/refund"] = { after: paid };
  await (await serve({ rules: [{ tool: "refund", grant: "1h" }] })).signIn(page);
  await say(page, "Refund twice");
  await cards(page)
    .getByRole("checkbox", { name: /for 1 hour/ })
    .check();
  await button(cards(page), "Confirm").click();
  await expect.poll(() => witness.bodies("refund")).toHaveLength(1);
  await expect(cards(page)).toContainText("Running");
  witness.answers["/refund"] = { status: 502 };
  paid.open();
  const second = page.locator(".call-notice");
  await expect(second).toContainText(/Ran without asking.*may or may not have happened/s);
  await second.getByRole("radio", { name: "It did not happen" }).check();
  await expectAccessible(page);
  await button(second, "Record outcome").click();
  await expect(second).toContainText("admin checked: it did not happen");
});

test("a draft survives someone else's edit and a reload, and shows what it would take back", async ({
  page,
  serve,
  model,
  person,
}) => {
  model.reply(refund(500));
  const app = await serve({ rules: [{ tool: "refund", quorum: 2 }] });
  app.addUser("olga", "operator");
  await app.signIn(page);
  await say(page, "Refund it");
  const card = cards(page);
  await button(card, "Modify").click();
  await card.getByRole("textbox", { name: "amount" }).fill("300");

  const [call, digest] = await Promise.all([card.getAttribute("data-call"), card.getAttribute("data-digest")]);
  const data = { type: "modify", digest, arguments: refund(500, "2084").args };
  await (await person(app, "olga")).request.post(`${app.url}/api/calls/${call}/decision`, { data });
  await expect(card).toContainText(/1 of 2 confirmed.*Changes by olga.*Your draft is kept/s);
  await expect(card.getByRole("textbox", { name: "amount" })).toHaveValue("300");
  await expect(card.getByRole("textbox", { name: "amount" })).toBeFocused();
  await expect(card.locator("[data-effect] del")).toHaveText(["2084", "500"]);

  await page.reload();
  await expect(card.getByRole("textbox", { name: "amount" })).toHaveValue("300");
  await expect(card.locator("[data-effect] del")).toHaveText(["2084", "500"]);
  await button(card, "Cancel").click();
  await page.reload();
  await button(card, "Modify").click();
  await expect(card.getByRole("textbox", { name: "amount" })).toHaveValue("500");
});
