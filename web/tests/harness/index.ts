// Fixtures for browser tests. Each test gets fresh servers, which are stopped when it ends.
import { AxeBuilder } from "@axe-core/playwright";
import { type BrowserContext, type BrowserContextOptions, test as base, expect, type Page } from "@playwright/test";
import { App } from "./app";
import { MockModel, Witness } from "./mocks";

export { gate } from "./mocks";
export { App, expect };

interface Fixtures {
  model: MockModel;
  witness: Witness;
  /** The demo shop, with the offline planner. */
  demo: App;
  /**
   * Starts a server on the mock model with three witness tools: lookup (L1), note (L2) and refund (L3).
   * The keys of config replace those.
   */
  serve(config?: object, address?: string): Promise<App>;
  /** Signs someone in, in a browser of their own. */
  person(app: App, name: string, options?: BrowserContextOptions): Promise<Page>;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  model: async ({}, use) => {
    const model = await new MockModel().start();
    await use(model);
    model.stop();
  },
  // biome-ignore lint/correctness/noEmptyPattern: as above
  witness: async ({}, use) => {
    const witness = await new Witness().start();
    await use(witness);
    witness.stop();
  },
  // biome-ignore lint/correctness/noEmptyPattern: as above
  demo: async ({}, use) => {
    const app = new App();
    await use(await app.start());
    await app.remove();
  },
  serve: async ({ model, witness }, use) => {
    const apps: App[] = [];
    const defaults = {
      models: [{ name: "main", base_url: `${model.url}/v1`, model: "mock" }],
      tools: [
        witness.tool("lookup", "L1", { order_id: "string" }),
        witness.tool("note", "L2", { text: "string" }),
        witness.tool(
          "refund",
          "L3",
          { order_id: "string", amount: "number" },
          { summary: "Refund {amount} on order {order_id}" },
        ),
      ],
    };
    await use((config, address) => {
      const app = new App({ ...defaults, ...config }, address);
      apps.push(app);
      return app.start();
    });
    await Promise.all(apps.map((app) => app.remove()));
  },
  person: async ({ browser }, use) => {
    const contexts: BrowserContext[] = [];
    await use(async (app, name, options) => {
      const context = await browser.newContext(options);
      contexts.push(context);
      return app.signIn(await context.newPage(), name);
    });
    await Promise.all(contexts.map((context) => context.close()));
  },
});

/** Fails on any axe violation in the page as it stands. */
export async function expectAccessible(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page }).analyze();
  expect(
    violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`)),
  ).toEqual([]);
}

/** Sends a message in the chat, in English. */
export async function say(page: Page, text: string): Promise<void> {
  const composer = page.getByRole("textbox", { name: "Message", exact: true });
  await composer.fill(text);
  await composer.press("Enter");
}
