// The elements behind ui.Time, ui.Ago and ui.Countdown. Their text is in a shadow root, out of a morph's way.
import { serverNow, t } from "./page";

const language = document.documentElement.lang;
const locale = navigator.languages.find((tag) => tag.startsWith(language.slice(0, 2))) ?? language;
const exact = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "medium" });
const relative = new Intl.RelativeTimeFormat(locale, { numeric: "auto" });
const units = [
  { seconds: 86_400, name: "day", key: "ui.js.d" },
  { seconds: 3600, name: "hour", key: "ui.js.h" },
  { seconds: 60, name: "minute", key: "ui.js.min" },
  { seconds: 1, name: "second", key: "ui.js.s" },
] as const;

abstract class Clock extends HTMLElement {
  static observedAttributes = ["datetime"];
  private readonly text = this.attachShadow({ mode: "open" }).appendChild(document.createElement("span"));
  private timer = 0;

  /** Returns the text for an instant, and how many milliseconds it holds for, unless that is for good. */
  protected abstract read(at: number): [string, number?];

  connectedCallback(): void {
    clearTimeout(this.timer);
    const at = Date.parse(this.getAttribute("datetime") ?? "");
    if (Number.isNaN(at) || !this.isConnected) return;
    const [text, holds] = this.read(at);
    this.text.textContent = text;
    this.text.title = exact.format(at);
    if (holds) this.timer = setTimeout(() => this.connectedCallback(), holds);
  }

  attributeChangedCallback(): void {
    this.connectedCallback();
  }

  disconnectedCallback(): void {
    clearTimeout(this.timer);
  }
}

class LocalTime extends Clock {
  protected read(at: number): [string, number?] {
    if (!this.hasAttribute("relative")) return [exact.format(at)];
    const seconds = (at - serverNow()) / 1000;
    const unit = units.slice(0, 3).find((unit) => Math.abs(seconds) >= unit.seconds);
    return [relative.format(unit ? Math.trunc(seconds / unit.seconds) : 0, unit?.name ?? "second"), 30_000];
  }
}

class CountDown extends Clock {
  protected read(at: number): [string, number?] {
    const left = Math.ceil((at - serverNow()) / 1000);
    const index = units.findIndex((unit) => left >= unit.seconds);
    const [large, small] = [units[index], units[index + 1]];
    if (!large) {
      this.dispatchEvent(new Event("expired", { bubbles: true }));
      return [`0${t("ui.js.s")}`];
    }
    const count = small ? Math.floor((left % large.seconds) / small.seconds) : 0;
    const rest = small && count > 0 ? ` ${count}${t(small.key)}` : "";
    return [Math.floor(left / large.seconds) + t(large.key) + rest, left > 3660 ? 30_000 : 1000];
  }
}

customElements.define("local-time", LocalTime);
customElements.define("count-down", CountDown);
