import { execFileSync, spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { FrameLocator, Page } from "@playwright/test";
import { type App, expect, expectAccessible, test } from "./harness";

const secret = "a secret of thirty-two characters";
const chatOf = (page: Page): FrameLocator => page.frameLocator("countersign-chat iframe");

async function say(page: Page, text: string): Promise<void> {
  const composer = chatOf(page).getByRole("textbox", { name: "Message", exact: true });
  await composer.fill(text);
  await composer.press("Enter");
}

test("the example's assistant filters and edits its table", async ({ page }, info) => {
  test.setTimeout(240_000); // it links a second program
  const program = info.outputPath("embed");
  execFileSync("go", ["build", "-o", program, "./examples/embed"], { cwd: join(import.meta.dirname, "../..") });
  const example = spawn(program, ["-site", "0", "-chat", "0"]);
  try {
    await page.goto(String(await once(example.stdout, "data")).replace("Open ", ""));
    const chat = chatOf(page);
    const names = page.locator("#customers .name");
    await chat.getByRole("button", { name: "Show overdue customers" }).click();
    await expect(names).toHaveText(["Bluefin Freight", "Dune Coffee"]);
    await expect(page.getByRole("status")).toHaveText("Last call: filter_customers (ok)");

    await say(page, "Move customer 104 to business");
    await expect(page.getByRole("row", { name: "Dune Coffee" })).toContainText("business");
    await chat.getByRole("button", { name: "Undo" }).click();
    await expect(page.getByRole("row", { name: "Dune Coffee" })).toContainText("team");

    await say(page, "Delete customer 102");
    await expect(chat.getByRole("button", { name: "Confirm" })).toBeVisible();
    await page.reload();
    await expect(chat.getByRole("button", { name: "Confirm" })).toBeEnabled();
    await expectAccessible(page);
    await expect(names).toHaveCount(8);
    await chat.getByRole("button", { name: "Confirm" }).click();
    await expect(names).toHaveCount(7);

    await chat.getByRole("button", { name: "New chat" }).click();
    await expect(chat.locator("[data-starter]")).toHaveCount(3);
    await page.getByRole("link", { name: "Revenue" }).click();
    await expect(chat.locator("[data-starter]")).toHaveText([/Revenue by plan/]);
    await chat.getByLabel("Recent chats").click();
    await chat.getByRole("button", { name: "Show overdue customers" }).click();
    await expect(chat.getByText("Move customer 104 to business", { exact: true })).toBeVisible();
    expect(await page.context().cookies()).toEqual([]);
  } finally {
    example.kill("SIGINT");
    await once(example, "exit");
  }
});

test.describe("on a site of the test's own", () => {
  let site: Server;
  let origin: string;
  let app: App;
  /** What the site's backend signs, or nothing if its user is signed out. */
  let claims: (() => object) | undefined;

  function token(): string {
    const parts = [{ alg: "HS256" }, { aud: "countersign", sub: "42", ...claims?.() }];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
  }

  test.beforeEach(async ({ serve }) => {
    claims = () => ({ exp: Date.now() / 1000 + 600 });
    site = createServer((request, response) => {
      if (request.url === "/token") return response.writeHead(claims ? 200 : 401).end(token());
      response.setHeader("Content-Type", "text/html");
      response.end(`<html lang="${request.url === "/zh" ? "zh-CN" : "en"}"><script src="${app.url}/embed.js"></script>
        <countersign-chat token-url="/token"></countersign-chat>
        <script>const chat = document.querySelector("countersign-chat"); let wiped = 0;
          chat.register({name: "wipe", description: "Wipes.", level: "L1", handler: () => ++wiped});
          chat.context = {order: "1042"};</script>`);
    });
    await once(site.listen(0, "127.0.0.1"), "listening");
    origin = `http://office.test:${(site.address() as AddressInfo).port}`;
    app = await serve({ embed: { origins: [origin], secret }, rules: [{ tool: "wipe", approvers: ["requester"] }] });
  });
  test.afterEach(() => site.close().closeAllConnections());

  test("the page's scripts neither lower a level nor confirm", async ({ page, model, request }) => {
    model.reply({ tool: "wipe", args: {} });
    await page.goto(origin);
    await say(page, "Wipe it");
    const confirm = chatOf(page).getByRole("button", { name: "Confirm" });
    await expect(confirm).toBeEnabled();
    expect(JSON.stringify(model.requests[0]?.messages)).toContain("1042");

    // The test even tells the page the call's id and digest, which it could not learn.
    const headers = { Authorization: `Bearer ${app.run("token", "add", "embed:42")}` };
    const waiting = async () => (await (await request.get(`${app.url}/api/approvals`, { headers })).json()).approvals;
    const [{ call_id, digest }] = await waiting();
    const answers = await page.evaluate(
      async ({ url, frame }) => {
        const token = await (await fetch("/token")).text();
        const inner = document.querySelector("countersign-chat")?.shadowRoot?.querySelector("iframe");
        for (const message of [frame, JSON.stringify(frame), null]) inner?.contentWindow?.postMessage(message, "*");
        const post = (route: string, init: RequestInit) =>
          fetch(url + route, { method: "POST", ...init }).then(
            ({ status }) => status,
            () => "blocked",
          );
        const decision = `/api/calls/${frame.call_id}/decision`;
        return [
          inner?.contentDocument,
          await post("/embed/pass", { body: JSON.stringify({ token }) }),
          await post(decision, { body: JSON.stringify(frame), headers: { Authorization: `Bearer ${token}` } }),
        ];
      },
      { url: app.url, frame: { type: "confirm", call_id, digest } },
    );
    expect(answers).toEqual([null, "blocked", "blocked"]);
    expect(await waiting()).toHaveLength(1);
    expect(await page.evaluate("wiped")).toBe(0);
    await confirm.click();
    await expect.poll(() => page.evaluate("wiped")).toBe(1);
    await expect(chatOf(page).getByText("Confirmed by you")).toBeVisible();

    const fault = page.evaluate(`new Promise((resolve) => {
      chat.addEventListener("countersign-error", ({detail}) => resolve(detail.message));
      chat.register({name: "odd", level: "L9", handler() {}});
    })`);
    expect(await fault).toContain("is not a level");
  });

  test("a renewed token keeps the socket, and another user's starts afresh", async ({ page, model, witness }) => {
    // With the allowance for clocks, these last ten seconds.
    let sub = "42";
    claims = () => ({ sub, exp: Date.now() / 1000 - 20 });
    let sockets = 0;
    page.on("websocket", () => sockets++);
    witness.answers["/lookup"] = { body: Array.from({ length: 3 }, (_, i) => ({ order: i, status: "paid" })) };
    const dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    witness.answers["/note"] = { body: { type: "image", mimeType: "image/png", data: dot } };
    model.reply({ tool: "lookup", args: {} }, { tool: "note", args: {} });
    await page.goto(origin);
    await say(page, "My private question");
    await page.waitForResponse("**/embed/pass");

    await chatOf(page).locator("[data-call] summary").first().click();
    const download = page.waitForEvent("download");
    await chatOf(page).getByRole("link", { name: "CSV" }).click();
    expect((await download).suggestedFilename()).toBe("lookup.csv");
    await chatOf(page).locator("[data-call] img").scrollIntoViewIfNeeded();
    await expect(chatOf(page).locator("[data-call] img")).toHaveJSProperty("naturalWidth", 1);
    expect(sockets).toBe(1);

    sub = "43";
    await expect(chatOf(page).locator(".welcome")).toBeVisible();
    await expect(chatOf(page).getByText("My private question")).toHaveCount(0);
  });

  test("it says why it cannot start, in the page's language, and shows on no other site", async ({ page }) => {
    const signedIn = claims;
    claims = undefined;
    await page.goto(`${origin}/zh`);
    await expect(chatOf(page).getByRole("alert")).toContainText("本网站未能为你登录助手");
    claims = signedIn;
    await chatOf(page).getByRole("button", { name: "重试" }).click();
    await chatOf(page).locator(".composer textarea").fill("你好");
    await page.keyboard.press("Enter");
    await expect(chatOf(page).getByRole("button", { name: "重新生成" })).toBeAttached();

    const refused = page.waitForResponse("**/embed?*");
    await page.goto(origin.replace("office.test", "localhost"));
    expect((await refused).status()).toBe(403);
  });
});
