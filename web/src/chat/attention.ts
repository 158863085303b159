import { find } from "../ui/dom";
import { t } from "../ui/page";
import { announce, toast } from "../ui/toast";
import { complain } from "./complain";
import type { Scroll } from "./scroll";
import { itemAt, type News } from "./transcript";

/** Makes waiting cards and late outcomes noticed, without ever taking focus. */
export class Attention {
  private waiting: HTMLElement[];
  private next = 0;
  private readonly bar: HTMLElement;

  constructor(
    private readonly root: HTMLElement,
    private readonly scroll: Scroll,
  ) {
    this.bar = find('[data-chat="find-waiting"]', root);
    this.bar.addEventListener("click", () => this.goToNext());
    find(".scroller", root).addEventListener("scroll", () => this.showBar(), { passive: true });
    this.waiting = this.cards();
    this.showBar();
  }

  /** Call after each patch. It reports whether the number of waiting cards has changed. */
  update(news: News[]): boolean {
    const before = this.waiting;
    this.waiting = this.cards();
    for (const card of this.waiting.filter((card) => !before.includes(card))) {
      announce(t("chat.js.card_arrived", { Title: card.firstElementChild?.ariaLabel ?? "" }));
    }
    for (const { at, text } of news) {
      const item = itemAt(at);
      if (item && this.scroll.shows(item)) announce(text);
      else toast(text, "neutral", () => this.scroll.revealAt(at).catch(complain));
    }
    this.showBar();
    return before.length !== this.waiting.length;
  }

  private cards(): HTMLElement[] {
    return [...this.root.querySelectorAll<HTMLElement>(".item[data-waiting]")];
  }

  private showBar(): void {
    this.bar.toggleAttribute(
      "hidden",
      this.waiting.every((card) => this.scroll.shows(card)),
    );
    const text = t("chat.js.waiting", { Count: this.waiting.length });
    if (find("span", this.bar).textContent !== text) find("span", this.bar).textContent = text;
  }

  private goToNext(): void {
    const unseen = this.waiting.filter((card) => !this.scroll.shows(card));
    const card = unseen[this.next++ % unseen.length];
    if (!card) return;
    this.scroll.reveal(card);
    find("[data-call]", card).focus({ preventScroll: true });
  }
}
