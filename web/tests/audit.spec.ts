import { readFileSync } from "node:fs";
import { type App, expect, expectAccessible, test } from "./harness";

interface Frame {
  type: string;
  call_id: string;
  digest: string;
}

/** Uses the HTTP API as one account. */
function client(app: App, name: string): (path: string, body?: object | string, method?: string) => Promise<string> {
  const headers = { authorization: `Bearer ${app.run("token", "add", name)}` };
  return async (path, body, method = body ? "POST" : "GET") => {
    const answer = await fetch(app.url + path, {
      method,
      headers,
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const text = await answer.text();
    expect(answer.ok, text).toBe(true);
    return text;
  };
}

test("an auditor follows a refund from the search to its result", async ({ serve, model, witness, person }) => {
  test.slow();
  const app = await serve({
    tools: [
      witness.tool("lookup", "L1", { order_id: "string" }),
      witness.tool(
        "refund",
        "L3",
        { order_id: "integer", amount: "number", pin: "string" },
        {
          summary: { en: "Refund {amount} on order {order_id}", zh: "为订单 {order_id} 退款 {amount}" },
          fields: { amount: { label: { en: "Amount", zh: "金额" }, currency: "CNY" }, pin: { secret: true } },
          preview: { url: `${witness.url}/preview` },
        },
      ),
    ],
    rules: [
      { tool: "refund", when: "args.amount > 10000", deny: "Too large for the chat." },
      { name: "Refunds need finance", tool: "refund", approvers: ["finance"], exclude_requester: true, grant: "1h" },
    ],
  });
  witness.answers["/preview"] = { body: { customer: "张伟", paid: 899 } };
  witness.answers["/refund"] = { body: { receipt: "R-77", checked: "pin hunter2" } };
  app.addUser("ann");
  app.addUser("olga", "operator", "finance");
  app.addUser("ida", "auditor");
  const [ann, olga] = [client(app, "ann"), client(app, "olga")];
  const chat = `/api/sessions/${JSON.parse(await ann("/api/sessions", {})).id}`;
  const events = async (type: string): Promise<Frame[]> =>
    JSON.parse(await ann(`${chat}/events`)).events.filter((event: Frame) => event.type === type);
  let turns = 0;
  const turn = async (text: string, tool: string, args: string, decision?: string): Promise<void> => {
    model.reply({ tool, args });
    const cards = (await events("approval.requested")).length;
    await ann(`${chat}/messages`, { text });
    if (decision) {
      await expect.poll(() => events("approval.requested")).toHaveLength(cards + 1);
      const card = (await events("approval.requested"))[cards];
      await olga(`/api/calls/${card?.call_id}/decision`, `{"digest":"${card?.digest}",${decision}}`);
    }
    await expect.poll(() => events("turn.finished")).toHaveLength(++turns);
  };
  const refund = (amount: number, pin = "hunter2"): string =>
    `{"order_id":9007199254740993,"amount":${amount},"pin":"${pin}"}`;
  await turn("Look it up", "lookup", '{"order_id":"<img src=x>"}');
  await turn(
    "Refund it, the PIN is hunter2",
    "refund",
    refund(500),
    `"type":"modify","arguments":${refund(37.25, "••••••")}`,
  );
  await turn("Again", "refund", refund(60), '"type":"reject","reason":"=重复申请"');
  await turn("More", "refund", refund(99999));
  await turn("A little", "refund", refund(5), '"type":"confirm","grant":true');

  const page = await person(app, "ida", { timezoneId: "Pacific/Kiritimati" });
  const rows = page.getByRole("region", { name: "Calls" }).locator("tbody tr");
  const search = page.getByRole("button", { name: "Search" });
  await page.goto(`${app.url}/audit`);
  await expect(rows).toHaveText([/Done/, /Denied/, /Rejected.*olga/, /37\.25.*Edited.*ann.*olga/, /lookup/]);
  await expectAccessible(page);

  await page.getByRole("searchbox").fill("重复");
  await page.getByLabel("From").fill(new Date().toLocaleDateString("sv", { timeZone: "Pacific/Kiritimati" }));
  await search.click();
  await expect(rows).toHaveText([/Rejected/]);
  const downloading = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  const csv = readFileSync(await (await downloading).path(), "utf8");
  expect(csv).toMatch(/^\uFEFFcall_id,.*\n.*,'=重复申请,.*9007199254740993.*\n$/);
  await page.getByLabel("Status").selectOption("Denied");
  await search.click();
  await expect(page.getByRole("heading", { name: "No call matches" })).toBeVisible();
  await page.getByRole("link", { name: "Clear" }).click();

  await page.getByRole("link", { name: /37\.25/ }).click();
  const steps = page.getByRole("list", { name: "What happened" }).locator("> li");
  await expect(steps).toHaveText([
    /ann asked.*Refund it/,
    /proposed.*9007199254740993.*500/,
    /Shown for approval.*Refunds need finance.*张伟/,
    /Modified by olga.*500.*37\.25/,
    /Run with.*37\.25/,
    /Came back.*R-77/,
  ]);
  expect(await page.content()).not.toContain("hunter2");
  await expectAccessible(page);

  await ann(chat, undefined, "DELETE");
  await page.reload();
  await expect(steps.first()).toContainText("has been erased");
  await expect(steps.last()).toContainText("R-77");

  await page.goto(`${app.url}/audit/changes`);
  await expect(page.getByRole("row", { name: /Added the account olga.*finance/ })).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("link", { name: "Gave a grant" }).click();
  await expect(page.getByRole("heading", { name: "olga allowed such calls without asking" })).toBeVisible();

  await page.goto(`${app.url}/audit/charts`);
  await expect(page.getByRole("row", { name: /^refund 3 .* 33\.3% 33\.3%$/ })).toBeVisible();
  await expect(page.getByRole("img", { name: /Mean wait/ })).toBeVisible();
  await expectAccessible(page);

  await app.stop();
  expect(app.run("audit", "verify")).toContain("intact");
});
