import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, type Page } from "@playwright/test";

const environment = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("OPENAI_")));

/** One Countersign process, with a data folder of its own. */
export class App {
  /** Where it serves, with no slash at the end. */
  url = "";
  /** All that it has printed since it last started. */
  output = "";
  readonly folder = mkdtempSync(join(tmpdir(), "countersign-test-"));
  private readonly flags = ["--data", join(this.folder, "data")];
  private child?: ChildProcess;

  /** Without a configuration it is the demo. JSON is YAML, so the object is the file. */
  constructor(
    config?: object,
    private address = "127.0.0.1:0",
  ) {
    if (!config) return;
    writeFileSync(join(this.folder, "config.yaml"), JSON.stringify(config, null, 1));
    this.flags.push("--config", join(this.folder, "config.yaml"));
  }

  /** Starts it; after a stop, on the same port. */
  async start(): Promise<this> {
    this.output = "";
    this.child = spawn(process.env.COUNTERSIGN ?? "", ["serve", "--addr", this.address, ...this.flags], {
      cwd: this.folder,
      env: environment,
    });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (text) => {
        this.output += text;
      });
    }
    await expect.poll(() => this.output, { intervals: [20], timeout: 20_000 }).toMatch(/serving at \S+\n/);
    this.url = this.output.match(/serving at (\S+)/)?.[1]?.replace(/\/$/, "") ?? "";
    this.address = this.address.replace(/:0$/, `:${new URL(this.url).port}`);
    await fetch(`http://${this.address}/healthz`); // answered once the first accounts exist
    return this;
  }

  /** Kills it, as a crash would. */
  async stop(): Promise<void> {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Runs a command of the binary on the same data, and returns what it printed. */
  run(...args: string[]): string {
    return execFileSync(process.env.COUNTERSIGN ?? "", [...args, ...this.flags], {
      cwd: this.folder,
      env: environment,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  addUser(name: string, role = "user", ...groups: string[]): void {
    this.run("user", "add", name, "--role", role, ...groups.flatMap((group) => ["--group", group]));
  }

  /** A fresh one-time sign-in link. */
  link(name = "admin"): string {
    return this.run("user", "link", name).match(/http\S+/)?.[0] ?? "";
  }

  /** Signs a page's browser in, and leaves it on the first page. */
  async signIn(page: Page, name = "admin"): Promise<Page> {
    await page.goto(this.link(name));
    await page.locator("form:has([name=code]) button").click();
    await page.waitForURL((url) => !url.pathname.endsWith("/signin"));
    if (page.url().includes("/account/password")) await page.goto(page.url().replace(/account\/password.*/, ""));
    return page;
  }
}
