import type { Page } from "@playwright/test";
import { expect, expectAccessible, test } from "./harness";

const password = "correct horse battery";
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

async function choosePassword(page: Page, text: string): Promise<void> {
  await page.getByLabel("New password").fill(text);
  await page.getByLabel("Repeat it").fill(text);
  await button(page, "Save password").click();
}

test("an admin invites somebody, who sets a password and signs in with it", async ({ serve, person, page }) => {
  const app = await serve();
  await page.goto(`${app.url}/tools`);
  await expect(page.getByText("countersign user link NAME")).toBeVisible();
  await expectAccessible(page);

  const admin = await person(app, "admin");
  await admin.goto(`${app.url}/admin`);
  await button(admin, "Add account").click();
  await admin.getByLabel("Name", { exact: true }).fill("ADMIN");
  await admin.getByRole("radio", { name: /^Operator/ }).check();
  await admin.getByLabel("Groups").fill("finance，财务");
  await button(admin, "Add and get a link").click();
  await expect(admin.getByRole("dialog").getByRole("alert")).toContainText("already an account");
  await expectAccessible(admin);
  await admin.getByLabel("Name", { exact: true }).fill("王芳");
  await button(admin, "Add and get a link").click();
  const link = await admin.getByRole("textbox", { name: "Sign-in link" }).inputValue();
  await expectAccessible(admin);
  await admin.reload();
  await expect(admin.getByLabel("Groups")).toHaveValue("finance, 财务");
  await expect(admin.getByRole("textbox", { name: "Sign-in link" })).toHaveCount(0);

  await page.goto(link);
  await page.reload();
  await button(page, "Sign in").click();
  await choosePassword(page, "1234567890");
  await expect(page.getByRole("alert")).toContainText("first that anyone would try");
  await expectAccessible(page);
  await choosePassword(page, password);
  await page.goto(`${app.url}/account`);
  await button(page, "Sign out everywhere").click();

  await page.goto(`${app.url}/tools?q=refund`);
  await page.getByLabel("Name").fill("王芳");
  await page.getByLabel("Password").fill("not the password");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("do not match");
  await expectAccessible(page);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`${app.url}/tools?q=refund`);

  await button(admin, "Disable account").click();
  await button(admin, "Disable account").last().click();
  await expect(admin.getByText("The account is disabled.")).toBeVisible();
  await page.reload();
  await expect(page).toHaveURL(/\/signin/);
});

test("a token is shown once, works, and can be revoked", async ({ demo, page, request }) => {
  await demo.signIn(page, "agent");
  await page.goto(`${demo.url}/account`);
  await page.getByLabel("Label").fill("<b>nightly</b>");
  await button(page, "Create token").click();
  const token = await page.getByRole("textbox", { name: "New API token" }).inputValue();
  const me = () => request.get(`${demo.url}/api/me`, { headers: { Authorization: `Bearer ${token}` } });
  expect((await (await me()).json()).name).toBe("agent");
  await expectAccessible(page);

  await page.reload();
  expect(await page.content()).not.toContain(token);
  await expect(page.getByRole("row", { name: "<b>nightly</b>" })).toHaveCount(1);
  await button(page, "Revoke").click();
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await expect(page.getByText("The token is revoked.")).toBeVisible();
  expect((await me()).status()).toBe(401);
});

test("an admin finds one of 700 tools, switches it off, and reads the rules", async ({ serve, witness, page }) => {
  const app = await serve({
    tools: Array.from({ length: 700 }, (_, i) =>
      witness.tool(`tool_${i}_x`, i % 2 ? "L1" : "L3", { order_id: "string" }),
    ),
    mcpServers: { crm: { command: "no-such-program" } },
    rules: [{ tool: "tool_2_x", approvers: ["finance"], quorum: 2 }],
  });
  await app.signIn(page);
  await page.goto(`${app.url}/admin/switches`);
  await page.getByRole("searchbox").fill("TOOL_651_");
  await expect(page.getByRole("switch")).toHaveCount(2);
  await page.getByRole("switch", { name: "tool_651_x" }).click();
  await expect(page.getByRole("switch", { name: "tool_651_x" })).not.toBeChecked();
  await page.getByRole("switch", { name: "All writes" }).click();
  await expect(page.getByText("All writes are switched off.")).toBeVisible();
  await expectAccessible(page);

  for (const tab of ["API tokens", "Rules"]) {
    await page.getByRole("link", { name: tab }).click();
    await expect(page.getByText("All writes are switched off.")).toBeVisible();
    await expectAccessible(page);
  }
  await expect(page.getByText("2 must confirm, but 0 of today's accounts may")).toBeVisible();

  await page.getByRole("link", { name: "Tools" }).click();
  await expect(page.getByRole("list", { name: "Sources" })).toContainText("no-such-program");
  await page.getByRole("link", { name: "Next" }).click();
  await expect(page.locator("#results summary").first()).toContainText("tool_50_x");
  await page.getByRole("searchbox").fill("l1 _651_");
  await expect(page.locator("#results summary")).toHaveText([/tool_651_x\s*Switched off/]);
  await page.locator("#results summary").click();
  await expect(page.getByRole("group", { name: "Schema of the arguments" })).toContainText('"order_id"');
  await expectAccessible(page);
});
