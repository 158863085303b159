// Prints timings of the chat page on a processor slowed four times. It checks only that the work was done.
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "@playwright/test";
import { expect, say, test } from "./harness";

const paragraph = "The refund of **12.50** 已经退回。It is on its way, and `order-1` is closed.\n\n";

function report(figure: string, samples: number[], quantile = 0.5): void {
  const sorted = samples.toSorted((a, b) => a - b);
  console.log(figure.padEnd(36), sorted[Math.floor(quantile * (sorted.length - 1))]?.toFixed(0));
}

async function load(page: Page, name: string, url: string): Promise<void> {
  const [painted, ready]: number[][] = [[], []];
  for (let run = 0; run < 7; run++) {
    await page.goto("about:blank");
    await page.goto(url);
    await page.waitForFunction(() => performance.getEntriesByName("first-contentful-paint").length > 0);
    painted.push(await page.evaluate(() => performance.getEntriesByName("first-contentful-paint")[0].startTime));
    ready.push(await page.evaluate(() => performance.getEntriesByType("navigation")[0].duration));
  }
  report(`${name}_first_paint_ms`, painted);
  report(`${name}_loaded_ms`, ready);
}

/** Times each key from its press to the end of the next frame. */
async function type(page: Page, name: string): Promise<void> {
  const composer = page.getByRole("textbox", { name: "Message", exact: true });
  const text = "please refund the second order and tell the customer about it";
  const delays = await composer.evaluateHandle((field) => {
    const taken: number[] = [];
    field.addEventListener("keydown", ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => taken.push(performance.now() - timeStamp))),
    );
    return taken;
  });
  await composer.pressSequentially(text, { delay: 60 });
  await expect(composer).toHaveValue(text);
  report(`${name}_key_ms_p50`, await delays.jsonValue());
  report(`${name}_key_ms_p95`, await delays.jsonValue(), 0.95);
  await composer.clear();
}

test("first load and typing", async ({ serve, model, page }) => {
  const app = await serve({ limits: { messages_per_minute: 100_000 } });
  await app.signIn(page);
  const chatOf = async (turns: number): Promise<string> => {
    const { id } = await (await page.request.post(`${app.url}/api/sessions`)).json();
    for (let turn = 0; turn < turns; turn++) {
      model.reply(paragraph.repeat(3)).requests.length = 0;
      await page.request.post(`${app.url}/api/sessions/${id}/messages`, { data: { text: `Question ${turn}` } });
      const ended = `${app.url}/api/sessions/${id}/events?after=${4 * turn + 3}`;
      await expect
        .poll(async () => (await page.request.get(ended)).text(), { intervals: [2] })
        .toContain("turn.finished");
    }
    return `${app.url}/chat/${id}`;
  };
  const [short, long] = [await chatOf(20), await chatOf(1000)];

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  await devtools.send("Network.setCacheDisabled", { cacheDisabled: true });
  await devtools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
  await load(page, "new_chat", app.url);
  await load(page, "40_messages", short);
  await load(page, "2000_messages", long);
  await type(page, "idle");

  const tokens = paragraph.repeat(40).split(/(?<= )/);
  model.reply(...tokens.flatMap((token, i) => [sleep(500 + 20 * i), token]));
  await say(page, "Go on");
  await sleep(700);
  await type(page, "streaming");
});
