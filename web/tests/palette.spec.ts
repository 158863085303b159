// Tools that a person picks, and what an admin has switched off.
import { expect, expectAccessible, say, test } from "./harness";

test("the palette has the page's functions, in a chat that has not begun and in Chinese", async ({ demo, person }) => {
  const page = await person(demo, "agent", { locale: "zh-CN" });
  const composer = page.locator(".composer textarea");
  await composer.fill("、退款");
  await expect(page.getByRole("option", { name: "refund_order" })).toContainText("退款");
  await composer.fill("/set_th");
  await expect(page.getByRole("option")).toHaveText([/set_theme/]);
  await composer.press("Enter");
  const dialog = page.getByRole("dialog", { name: "set_theme" });
  await dialog.getByRole("combobox").selectOption({ index: 2 });
  await dialog.locator(".primary").click();
  await expect(page.locator(".call-notice")).toHaveAttribute("data-status", "ok");
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
});

test("the chat and the inbox say what is switched off", async ({ page, serve, model, witness, person }) => {
  const app = await serve();
  const flip = (name: string, off: boolean) => page.request.post(`${app.url}/admin/switches`, { form: { name, off } });
  app.addUser("ann");
  const ann = await person(app, "ann");
  await app.signIn(page);
  await page.goto(`${app.url}/inbox`);

  await flip("all writes", true);
  await expect(page.getByText("All writes are switched off.")).toBeVisible();
  model.reply({ tool: "note", args: { text: "a" } });
  await say(ann, "Note it");
  await expect(ann.getByText("All writes are switched off.")).toBeVisible();
  await expectAccessible(ann);
  expect(witness.bodies("note")).toEqual([]);

  await flip("all writes", false);
  await flip("refund", true);
  await ann.reload();
  for (const viewer of [page, ann]) {
    await expect(viewer.getByRole("status").filter({ hasText: "switched off" })).toHaveText(
      "One tool is switched off: refund",
    );
  }
});
