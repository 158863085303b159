import type { Locator, Page } from "@playwright/test";
import { expect, expectAccessible, say, test } from "./harness";

const phone = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
const items = (page: Page): Locator => page.locator("[data-item]");
const card = (page: Page): Locator => page.locator("#inbox-call").getByRole("group").first();
const button = (page: Page, name: string): Locator => card(page).getByRole("button", { name, exact: true });

/** Sends a message in a new chat, through the API. */
async function ask(page: Page, text: string): Promise<void> {
  await page.evaluate(async (text: string) => {
    const { id } = await (await fetch("/api/sessions", { method: "POST" })).json();
    await fetch(`/api/sessions/${id}/messages`, { method: "POST", body: JSON.stringify({ text }) });
  }, text);
}

test("three browsers take a large refund through two approvers", async ({ demo, person }) => {
  const agent = await person(demo, "agent");
  const first = await person(demo, "approver1");
  const second = await person(demo, "approver2", { ...phone, locale: "zh-CN" });
  await second.goto(`${demo.url}/inbox`);
  await expectAccessible(second);

  await say(agent, "Refund ¥5,000 on order 1002");
  const asked = agent.getByRole("group", { name: /refund_order/ });
  await expect(asked).toContainText("finance");
  await expect(first.locator("#inbox-count")).toHaveText("1");
  await expect(second).toHaveTitle(/^\(1\) /);

  await first.getByRole("link", { name: "Inbox" }).click();
  await expect(first.locator("blockquote")).toHaveText("Refund ¥5,000 on order 1002");
  await expectAccessible(first);
  await button(first, "Confirm").click();
  await expect(items(first)).toHaveCount(0);
  await expect(asked).toContainText("approver1");
  await expect(items(second)).toContainText("已确认 1/2");

  await items(second).tap();
  await expect(card(second)).toContainText("¥5,000.00");
  await expectAccessible(second);
  await button(second, "确认").tap();
  for (const view of [asked, card(first), card(second)]) await expect(view).toHaveAttribute("data-status", "ok");
  await expect(second).not.toHaveTitle(/^\(/);
  await second.getByRole("link", { name: "返回列表" }).tap();
  await expect(second.getByText("没有待你审批的调用")).toBeVisible();
});

test("the queue is ordered, filtered and worked by keyboard, and no card takes another's place", async ({
  serve,
  model,
  witness,
  person,
}) => {
  const app = await serve({ rules: [{ tool: "refund", when: "args.amount == 3", expires: "1h" }] });
  app.addUser("ann");
  app.addUser("olga", "operator");
  const [ann, olga, admin] = [await person(app, "ann"), await person(app, "olga"), await person(app, "admin")];
  model.reply(...[1, 2, 3].map((amount) => ({ tool: "refund", args: { order_id: "A", amount } })));
  await ask(ann, "three refunds");
  await expect(olga.locator("#inbox-count")).toHaveText("3");
  model.reply({ tool: "refund", args: { order_id: "B", amount: 4 } });
  await ask(admin, "one more");
  await expect(olga.locator("#inbox-count")).toHaveText("4");
  for (const page of [olga, admin]) await page.goto(`${app.url}/inbox`);
  await expect(card(olga)).toHaveAccessibleName(/^Refund 3 /);
  await expect(card(olga).locator(".card-others li")).toHaveCount(2);

  // Someone else decides while Olga is about to press Enter on Confirm.
  await olga.keyboard.press("c");
  await expect(button(olga, "Confirm")).toBeFocused();
  await expect(button(admin, "Reject")).toBeVisible();
  await admin.keyboard.press("r");
  await admin.keyboard.type("just no");
  await admin.keyboard.press("Enter");
  await expect(items(olga)).toHaveCount(3);
  await expect(card(olga)).toContainText("just no");
  for (const key of ["Enter", "c", "Enter"]) await olga.keyboard.press(key);

  for (const key of ["j", "j", "j"]) await olga.keyboard.press(key);
  await expect(card(olga)).toHaveAccessibleName(/^Refund 4 /);
  await olga.getByLabel("Requester", { exact: true }).selectOption("admin");
  await expect(items(olga)).toHaveCount(1);
  await olga.reload();
  await expect(items(olga)).toHaveCount(1);
  await expect(button(olga, "Confirm")).toBeEnabled();
  for (const key of ["c", "Enter"]) await olga.keyboard.press(key);
  await expect(card(olga)).toHaveAttribute("data-status", "ok");
  expect(witness.bodies("refund").map((body) => JSON.parse(body).amount)).toEqual([4]);
  await olga.keyboard.press("?");
  await expect(olga.getByRole("dialog", { name: "Shortcuts" })).toBeVisible();
  await expectAccessible(olga);
});

test("a signed-out link returns to the card, whose draft outlasts a restart; an unknown outcome is settled", async ({
  serve,
  model,
  witness,
  person,
  page,
}) => {
  const app = await serve();
  const admin = await person(app, "admin");
  const password = "correct horse battery";
  await admin.goto(`${app.url}/account/password`);
  for (const field of await admin.locator("[type=password]").all()) await field.fill(password);
  await admin.getByRole("button", { name: "Save password" }).click();
  await expect(admin).not.toHaveURL(/password$/);
  witness.answers["/refund"] = { status: 504 };
  model.reply({ tool: "refund", args: { order_id: "A", amount: 5 } });
  await admin.goto(`${app.url}/inbox`);
  await ask(admin, "refund it");
  const link = `${app.url}/inbox/${await items(admin).getAttribute("data-item")}`;
  await page.goto(link);
  await page.locator("[name=name]").fill("admin");
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(link);

  await button(page, "Reject").click();
  await page.getByLabel("Reason").fill("half a thought");
  await app.stop();
  await expect(page.getByText("Reconnecting…")).toBeVisible();
  await app.start();
  await expect(page.getByText("Reconnecting…")).toBeHidden();
  await expect(page.getByLabel("Reason")).toHaveValue("half a thought");
  await button(page, "Cancel").click();
  await button(page, "Confirm").click();

  await admin.getByRole("link", { name: "Unknown outcomes 1" }).click();
  await admin.getByLabel("It did not happen").check();
  await expectAccessible(admin);
  await button(admin, "Record outcome").click();
  await expect(items(admin)).toHaveCount(0);
  await expect(card(page)).toContainText("admin checked: it did not happen");
});

test("a grant is listed, and once revoked the rule asks again", async ({ demo, person }) => {
  const admin = await person(demo, "admin");
  await say(admin, "Send order 1003 to 9 Willow Road, Suzhou");
  await expect(admin.locator("#inbox-count")).toHaveText("1");
  const chat = admin.url();
  await admin.goto(`${demo.url}/inbox`);
  await card(admin).getByRole("checkbox").check();
  await button(admin, "Confirm").click();
  await admin.getByRole("link", { name: "Grants 1" }).click();
  await expect(admin.getByRole("link", { name: "Address changes" })).toBeVisible();
  await expectAccessible(admin);
  await admin.getByRole("button", { name: "Revoke" }).click();
  await expect(admin.getByText("No grants in force")).toBeVisible();
  await admin.goto(chat);
  await say(admin, "Send order 1003 to 10 Willow Road, Suzhou");
  await expect(admin.getByRole("button", { name: "Confirm", exact: true })).toBeVisible();
});
