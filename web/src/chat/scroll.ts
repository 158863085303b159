import { find, on, parse } from "../ui/dom";
import { request } from "../ui/request";
import { complain } from "./complain";
import { placeOf, placesPerSeq } from "./transcript";

/** Keeps the newest item in view unless the reader has scrolled away, and brings in earlier turns. */
export class Scroll {
  private following = true;
  private lastTop = 0;
  private loading?: Promise<void>;
  private readonly scroller: HTMLElement;
  private readonly list: HTMLElement;
  private readonly latest: HTMLElement;
  private readonly nearTop: IntersectionObserver;

  constructor(
    root: HTMLElement,
    private readonly session: () => string,
    private readonly prepended: () => void,
  ) {
    this.scroller = find(".scroller", root);
    this.list = find(".transcript", root);
    this.latest = find('[data-chat="latest"]', root);
    this.latest.addEventListener("click", () => this.toEnd());
    this.scroller.addEventListener("scroll", () => this.scrolled(), { passive: true });
    this.scroller.addEventListener("load", () => this.follow(), { capture: true });
    // Closing a fold can bring the end into view with no scrolling.
    this.scroller.addEventListener("toggle", () => this.showLatest(), { capture: true });
    new ResizeObserver(() => this.follow()).observe(this.scroller);
    this.follow();

    const load = (): void => void this.loadEarlier().catch(complain);
    this.nearTop = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && load(), {
      root: this.scroller,
      rootMargin: "400px",
    });
    on(this.list, "click", ".earlier", load);
    this.watchTop();
  }

  /** Call after the content has changed. */
  follow(): void {
    if (!this.following || this.list.childElementCount + find(".outbox").childElementCount === 0) return;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    // A card that is taller than the window is read from its title, not from its buttons.
    const last = this.list.lastElementChild;
    if (last?.matches("[data-waiting]") && this.offsetOf(last) < 0) this.scroller.scrollTop += this.offsetOf(last) - 8;
    this.lastTop = this.scroller.scrollTop;
  }

  toEnd(): void {
    this.following = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.follow();
  }

  shows(item: Element): boolean {
    const top = this.offsetOf(item);
    return top < this.scroller.clientHeight - 24 && top + item.clientHeight > 24;
  }

  /** Scrolls to an item and marks it for a moment. */
  reveal(item: HTMLElement): void {
    this.following = false;
    this.scroller.scrollTop += this.offsetOf(item) - 16;
    item.classList.add("revealed");
    setTimeout(() => item.classList.remove("revealed"), 2000);
  }

  /** Reveals the last of some items that is not after a place, loading earlier turns as far as that takes. */
  async revealAt(at: number, selector = ".item"): Promise<void> {
    this.following = false;
    while (Number(this.earlier()?.dataset.before) * placesPerSeq > at) await this.loadEarlier();
    const item = [...this.list.querySelectorAll<HTMLElement>(selector)].findLast((item) => placeOf(item) <= at);
    if (item) this.reveal(item);
  }

  private offsetOf(item: Element): number {
    return item.getBoundingClientRect().top - this.scroller.getBoundingClientRect().top;
  }

  private scrolled(): void {
    const { scrollTop } = this.scroller;
    if (this.below < 24) this.following = true;
    else if (scrollTop < this.lastTop) this.following = false;
    this.lastTop = scrollTop;
    this.showLatest();
  }

  /** How much of the chat is below the window, in pixels. */
  private get below(): number {
    return this.scroller.scrollHeight - this.scroller.scrollTop - this.scroller.clientHeight;
  }

  private showLatest(): void {
    this.latest.toggleAttribute("hidden", this.following || this.below < 200);
  }

  private earlier(): HTMLElement | null {
    return this.list.querySelector(".earlier");
  }

  private watchTop(): void {
    const button = this.earlier();
    this.nearTop.disconnect();
    if (button) this.nearTop.observe(button);
  }

  private loadEarlier(): Promise<void> {
    this.loading ??= this.prepend().finally(() => {
      this.loading = undefined;
    });
    return this.loading;
  }

  private async prepend(): Promise<void> {
    const button = this.earlier();
    if (!button) return;
    const html = await (await request(`/chat/${this.session()}/earlier?before=${button.dataset.before}`)).text();
    const fromEnd = this.scroller.scrollHeight - this.scroller.scrollTop;
    button.replaceWith(parse(html));
    this.prepended();
    this.scroller.scrollTop = this.scroller.scrollHeight - fromEnd;
    this.watchTop();
  }
}
