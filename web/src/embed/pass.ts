import { t } from "../ui/page";
import { type Credential, request } from "../ui/request";
import type { HostPage } from "./host";

const language = document.documentElement.lang;
const retryAfter = 5000;

/** What the frame has in place of a cookie. It never leaves the frame's memory but for the server. */
export class Pass implements Credential {
  private secret = "";

  constructor(private readonly host: HostPage) {}

  headers(): Record<string, string> {
    return { "Countersign-Pass": this.secret, "Countersign-Language": language };
  }

  protocols(): string[] {
    return ["countersign", `Pass.${this.secret}`, `Language.${language}`];
  }

  lapsed(): void {
    location.reload();
  }

  /** Trades a token of the host's for the pass, and goes on renewing it in good time. */
  async renew(): Promise<void> {
    const token = await this.host.ask({ type: "token" }).catch((cause: Error) => {
      throw new Error(t("embed.js.no_token"), { cause });
    });
    const response = await request("/embed/pass", { method: "POST", body: JSON.stringify({ token }) });
    const { pass, milliseconds } = (await response.json()) as { pass: string; milliseconds: number };
    // Another pass may be another person's, who must not be left with this chat.
    if (this.secret && pass !== this.secret) return this.lapsed();
    this.secret = pass;
    this.renewIn(milliseconds / 2);
  }

  /** If renewing keeps failing the pass runs out, and the frame loads afresh and says why. */
  private renewIn(milliseconds: number): void {
    setTimeout(() => this.renew().catch(() => this.renewIn(retryAfter)), Math.max(milliseconds, retryAfter));
  }
}
