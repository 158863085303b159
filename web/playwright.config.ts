import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

/** Without one of these, Playwright uses the browser that it installed itself. */
const chromium =
  process.env.CHROMIUM ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find((path) => existsSync(path));

// Runs at the same time keep their results apart.
process.env.TEST_RUN ??= String(process.pid);

export default defineConfig({
  testDir: "tests",
  globalSetup: "./tests/harness/build.ts",
  outputDir: `test-results/${process.env.TEST_RUN}`,
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 8000 },
  use: {
    locale: "en-US",
    screenshot: "only-on-failure",
    // office.test is this machine under a name that, unlike localhost, is no secure context.
    launchOptions: { executablePath: chromium, args: ["--host-resolver-rules=MAP office.test 127.0.0.1"] },
  },
});
