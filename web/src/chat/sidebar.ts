import { find, on, parse } from "../ui/dom";
import { morph } from "../ui/morph";
import { request } from "../ui/request";
import { keep, recall } from "../ui/storage";
import { complain } from "./complain";

/** The list of chats, with its search. */
export class Sidebar {
  private readonly list = find(".chats");
  private readonly query = find<HTMLInputElement>(".chat-finder input");
  private loading?: AbortController;

  constructor(private readonly current: () => string) {
    let timer = 0;
    const search = (): void => {
      keep("search", this.query.value);
      this.refresh().catch(complain);
    };
    this.query.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(search, 150);
    });
    on(document, "submit", ".chat-finder form", (_, event) => event.preventDefault());
    on(this.list, "click", "[data-older]", (button) => {
      this.fetch({ before: button.dataset.older ?? "" }).then((html) => button.replaceWith(parse(html)), complain);
    });
    // Opening one result keeps the others at hand.
    if (new URLSearchParams(location.search).has("seq")) this.query.value = recall("search", "");
    if (this.query.value) search();
    this.list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  async refresh(): Promise<void> {
    morph(this.list, await this.fetch({ q: this.query.value }), "innerHTML");
  }

  /** The current chat's title, if it is listed. */
  title(): string | undefined {
    return this.list.querySelector("[aria-current] > span")?.textContent ?? undefined;
  }

  private async fetch(filter: Record<string, string>): Promise<string> {
    this.loading?.abort();
    this.loading = new AbortController();
    const query = new URLSearchParams({ current: this.current(), ...filter });
    return (await request(`/chats?${query}`, { signal: this.loading.signal })).text();
  }
}
