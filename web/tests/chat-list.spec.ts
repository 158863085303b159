// Many chats, long chats, and the shell around them.
import { expect, expectAccessible, say, test } from "./harness";

test("chats are listed, renamed, deleted, and kept from other people", async ({ page, serve, person }) => {
  const app = await serve();
  await app.signIn(page);
  const chats = page.getByRole("navigation", { name: "Chats" }).getByRole("link");
  await say(page, "First");
  await expect(chats).toHaveText(["First"]);
  const first = page.url();
  await page.getByRole("link", { name: "New chat" }).click();
  await say(page, "Second");
  await expect(chats).toHaveText(["Second", "First"]);
  await page.goBack();
  await expect(page.locator(".bubble")).toHaveText("First");

  await page.getByLabel("Chat options").click();
  await page.getByRole("button", { name: "Rename" }).click();
  await page.keyboard.type("<i>Renamed");
  await page.keyboard.press("Enter");
  await expect(chats).toHaveText(["Second", "<i>Renamed"]);
  await expect(page).toHaveTitle("<i>Renamed · Countersign");

  app.addUser("ben");
  const ben = await person(app, "ben");
  await expect(ben.getByRole("navigation", { name: "Sections" }).getByRole("link")).toHaveText(["Chat", "Tools"]);
  for (const route of ["/earlier?before=9", "/export?format=md", "/ws", ""])
    expect((await ben.goto(first + route))?.status()).toBe(404);
  await expect(ben.getByRole("heading")).toHaveText("Nothing here");
  await expectAccessible(ben);

  await page.getByLabel("Chat options").click();
  await page.getByRole("button", { name: "Delete" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page).toHaveURL(`${app.url}/`);
  await expect(chats).toHaveText(["Second"]);
});

test("a long chat opens at its end, and search and scrolling reach the rest", async ({ page, serve }) => {
  const app = await serve({ limits: { messages_per_minute: 1000 } });
  await app.signIn(page);
  const begin = async (): Promise<string> => (await (await page.request.post(`${app.url}/api/sessions`)).json()).id;
  const post = (id: string, text: string) =>
    page.request.post(`${app.url}/api/sessions/${id}/messages`, { data: { text } });
  await Promise.all(Array.from({ length: 41 }, async (_, i) => post(await begin(), `Chat ${i}`)));
  const long = await begin();
  for (let turn = 0; turn < 45; turn++) {
    await post(long, turn === 2 ? "给王芳办理退款" : `Message ${turn}`);
    const finished = async () =>
      (await page.request.get(`${app.url}/api/sessions/${long}/events?after=${turn * 4}`)).text();
    await expect.poll(finished, { intervals: [5] }).toContain("turn.finished");
  }

  await page.goto(`${app.url}/chat/${long}`);
  await expect(page.locator(".said")).toHaveCount(20);
  await expect(page.getByText("Message 44")).toBeInViewport();
  await page.locator(".scroller").evaluate((scroller) => scroller.scrollTo(0, 0));
  await expect(page.locator(".said")).toHaveCount(40);
  await expect(page.getByText("Message 25")).toBeInViewport();

  const chats = page.getByRole("navigation", { name: "Chats" }).getByRole("link");
  await page.getByRole("button", { name: "Older chats" }).click();
  await expect(chats).toHaveCount(42);
  await page.getByRole("searchbox").fill("退款");
  await chats.filter({ hasText: "给王芳办理退款" }).click();
  await expect(page.locator(".bubble", { hasText: "给王芳办理退款" })).toBeInViewport();
});

test("on a phone, the language follows the browser, and choices are remembered", async ({ demo, person }) => {
  const page = await person(demo, "admin", { locale: "zh-CN", viewport: { width: 390, height: 780 } });
  await page.getByRole("button", { name: "查看所有订单" }).click();
  await expect(page.getByRole("link", { name: "追踪" })).toBeVisible();
  expect(
    await page.locator(".scroller").evaluate((e) => e.scrollWidth <= e.clientWidth && document.body.scrollWidth <= 390),
  ).toBe(true);
  await expectAccessible(page);

  await page.getByRole("button", { name: "菜单" }).click();
  await page.locator(".account summary").click();
  await page.getByRole("button", { name: "深色" }).click();
  await expectAccessible(page);
  await page.getByRole("button", { name: "English" }).click();
  await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
});
