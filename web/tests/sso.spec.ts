// Single sign-on against oidc-provider, a certified OpenID provider, on another site than the server's.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Page } from "@playwright/test";
import Provider from "oidc-provider";
import { type App, expect, expectAccessible, test } from "./harness";

const client = { client_id: "desk", client_secret: "a secret for the test" };
let server: Server;
let issuer: string;
let groups: Record<string, string[]>;

test.beforeEach(async () => {
  // Until startProvider, it is a provider that is down.
  server = createServer((_, response) => response.writeHead(503).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  issuer = `http://localhost:${(server.address() as AddressInfo).port}`;
});
test.afterEach(() => server.close().closeAllConnections());

/** Its ID tokens are bare, so names and groups have to come from its userinfo endpoint. */
function startProvider(app: App): void {
  const provider = new Provider(issuer, {
    clients: [{ ...client, redirect_uris: [`${app.url}/signin/sso/callback`] }],
    pkce: { required: () => true },
    claims: { profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
    findAccount: (_: unknown, id: string) => ({
      accountId: id,
      claims: () => ({ sub: id, preferred_username: id, email: `${id}@example.com`, groups: groups[id] }),
    }),
  });
  // Its sample pages would fetch a font from the internet.
  const answer = provider.callback();
  server.removeAllListeners("request").on("request", (request, response) => {
    response.setHeader("Content-Security-Policy", "style-src 'none'");
    answer(request, response);
  });
}

async function signIn(page: Page, app: App, name: string): Promise<void> {
  await page.context().clearCookies();
  await page.goto(`${app.url}/account`);
  await page.getByRole("link", { name: "Continue with Acme ID" }).click();
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}

test("the provider's groups decide the role, and nothing else is taken over", async ({ serve, page }) => {
  const app = await serve({
    oidc: { issuer, ...client, label: "Acme ID", roles: { finance: "operator", staff: "user" } },
  });
  await page.goto(`${app.url}/signin`);
  await page.getByRole("link", { name: "Continue with Acme ID" }).click();
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  await expectAccessible(page);

  startProvider(app);
  groups = { mei: ["finance", "staff"], admin: ["staff"], visitor: [] };
  await signIn(page, app, "mei");
  await expect(page).toHaveURL(`${app.url}/account`);
  await expect(page.getByRole("definition")).toHaveText(["mei", "Operator", /finance\s*staff/, "mei@example.com"]);

  groups.mei = ["staff"];
  await signIn(page, app, "mei");
  await expect(page.getByRole("definition")).toHaveText(["mei", "User", "staff", "mei@example.com"]);

  app.run("user", "set", "mei", "--role", "none");
  for (const [name, why] of Object.entries({
    mei: "is disabled",
    admin: "never takes one over",
    visitor: "has a role",
  })) {
    await signIn(page, app, name);
    await expect(page.getByRole("alert")).toContainText(why);
    expect((await page.request.get(`${app.url}/api/me`)).status()).toBe(401);
  }
  expect(app.output).not.toContain(client.client_secret);
});
