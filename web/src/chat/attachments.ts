import { find } from "../ui/dom";
import { t } from "../ui/page";
import { request } from "../ui/request";
import { complain } from "./complain";
import type { Connection } from "./connection";

const mostFiles = 10;
/** One byte past the server's limit, which is enough for it to refuse the file and say why. */
const mostBytes = (5 << 20) + 1;

/** The files of the message being written: picked, pasted or dropped, and uploaded at once. */
export class Attachments {
  private readonly list: HTMLElement;
  private readonly uploads = new Set<Promise<boolean>>();

  constructor(
    private readonly root: HTMLElement,
    private readonly connection: Connection,
    private readonly takesImages: () => boolean,
  ) {
    this.list = find(".composer .files", root);
    const picker = find<HTMLInputElement>('.composer [type="file"]', root);
    find('[data-chat="attach"]', root).addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.add(picker.files);
      picker.value = "";
    });
    find(".composer", root).addEventListener("paste", (event) => {
      // Office programs put a picture of copied text beside the text.
      if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/rtf")) return;
      if (event.clipboardData.types.includes("text/html") && event.clipboardData.getData("text/plain")) return;
      event.preventDefault();
      this.add(event.clipboardData.files);
    });
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      root.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        root.toggleAttribute("data-dropping", type === "dragover");
        if (type === "drop") this.add(event.dataTransfer.files);
      });
    }
  }

  get uploading(): boolean {
    return this.uploads.size > 0;
  }

  /** Waits for the uploads under way, and reports whether they all arrived. */
  async arrived(): Promise<boolean> {
    return (await Promise.all(this.uploads)).every(Boolean);
  }

  /** Empties the list. If the message is refused, putBack undoes that. */
  take(): { ids: string[]; putBack(): void } {
    const chips = [...this.list.querySelectorAll<HTMLElement>("[data-id]")];
    for (const chip of chips) chip.remove();
    return { ids: chips.map((chip) => chip.dataset.id ?? ""), putBack: () => this.list.prepend(...chips) };
  }

  private add(files: FileList | null): void {
    for (const file of files ?? []) {
      if (this.list.childElementCount >= mostFiles) {
        complain(new Error(t("chat.js.too_many_files", { Count: mostFiles })));
        return;
      }
      const upload = this.upload(file).finally(() => this.uploads.delete(upload));
      this.uploads.add(upload);
    }
  }

  private async upload(file: File): Promise<boolean> {
    const pattern = find<HTMLTemplateElement>("template.attachment", this.root).content;
    const chip = find(".file", pattern).cloneNode(true) as HTMLElement;
    find("span", chip).textContent = file.name;
    find("button", chip).addEventListener("click", () => chip.remove());
    this.list.append(chip);
    try {
      if (/^image\/(png|jpeg|gif|webp)$/.test(file.type) && !this.takesImages())
        throw new Error(t("chat.js.no_images"));
      const route = `/chat/${await this.connection.open()}/attachments?${new URLSearchParams({ name: file.name })}`;
      const response = await request(route, { method: "POST", body: file.slice(0, mostBytes) });
      chip.dataset.id = ((await response.json()) as { id: string }).id;
      return true;
    } catch (error) {
      chip.remove();
      complain(error as Error);
      return false;
    }
  }
}
