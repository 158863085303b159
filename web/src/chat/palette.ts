import { find, on } from "../ui/dom";
import { composing } from "../ui/keys";
import { request } from "../ui/request";
import { complain } from "./complain";
import type { PageFunction } from "./functions";

/** Lists the person's tools while the composer holds "/" and one word, and opens the chosen tool's form. */
export class Palette {
  private readonly list: HTMLElement;
  private readonly holder: HTMLElement;
  private searching?: AbortController;
  private found: Promise<void> = Promise.resolve();

  constructor(
    root: HTMLElement,
    private readonly field: HTMLTextAreaElement,
    private readonly functions: () => PageFunction[],
    called: () => void,
  ) {
    this.list = find(".palette", root);
    this.holder = find(".tool-dialog", root);
    field.addEventListener("input", () => {
      // In Chinese input, the slash key gives 、
      const query = /^[/、](\S*)$/.exec(field.value)?.[1];
      if (query === undefined) this.close();
      else this.search(query);
    });
    field.addEventListener("blur", () => this.close());
    field.addEventListener("keydown", (event) => this.press(event));
    on(root, "click", '[data-chat="palette"]', () => {
      field.focus();
      this.search("");
    });
    this.list.addEventListener("mousedown", (event) => event.preventDefault()); // focus stays in the field
    on(this.list, "click", "[role=option]", (option) => void this.choose(option).catch(complain));
    this.holder.addEventListener("called", () => {
      find<HTMLDialogElement>("dialog", this.holder).close();
      called();
    });
  }

  /** Whether Enter is the palette's, rather than the composer's. */
  get active(): boolean {
    return this.searching !== undefined;
  }

  /** Opens the form of the option that is selected once the list has caught up, and reports whether there was one. */
  async chooseSelected(): Promise<boolean> {
    await this.found;
    const option = this.selected();
    if (option) await this.choose(option);
    return option !== null;
  }

  private ask(route: string, tool: string, signal?: AbortSignal): Promise<Response> {
    return request(route, { method: "POST", body: JSON.stringify({ tool, functions: this.functions() }), signal });
  }

  private search(q: string): void {
    this.searching?.abort();
    this.searching = new AbortController();
    this.found = this.ask("/palette", q, this.searching.signal)
      .then(async (response) => {
        this.list.innerHTML = await response.text();
        this.list.hidden = !this.list.firstElementChild;
        this.select(this.list.firstElementChild);
      })
      .catch(complain);
  }

  private close(): void {
    this.searching?.abort();
    this.searching = undefined;
    this.list.hidden = true;
    this.select(null);
  }

  private selected(): HTMLElement | null {
    return this.list.querySelector('[aria-selected="true"]');
  }

  private select(option: Element | null): void {
    for (const other of this.list.children) other.ariaSelected = String(other === option);
    if (option) this.field.setAttribute("aria-activedescendant", option.id);
    else this.field.removeAttribute("aria-activedescendant");
    option?.scrollIntoView({ block: "nearest" });
  }

  private press(event: KeyboardEvent): void {
    if (this.list.hidden || composing(event)) return;
    if (event.key === "ArrowDown") this.select(this.selected()?.nextElementSibling ?? this.list.firstElementChild);
    else if (event.key === "ArrowUp")
      this.select(this.selected()?.previousElementSibling ?? this.list.lastElementChild);
    else if (event.key === "Escape") this.close();
    else return;
    event.preventDefault();
  }

  private async choose(option: HTMLElement): Promise<void> {
    const response = await this.ask("/palette/form", option.dataset.tool ?? "");
    this.holder.innerHTML = await response.text();
    if (/^[/、]\S*$/.test(this.field.value)) this.field.value = "";
    this.field.dispatchEvent(new Event("input"));
    find<HTMLDialogElement>("dialog", this.holder).showModal();
    this.holder.querySelector<HTMLElement>("form [data-input], form .primary")?.focus();
  }
}
