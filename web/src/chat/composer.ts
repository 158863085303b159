import { find, hasMouse, on } from "../ui/dom";
import { isEnter } from "../ui/keys";
import { t } from "../ui/page";
import { keep, recall } from "../ui/storage";
import { Attachments } from "./attachments";
import { complain } from "./complain";
import type { Connection } from "./connection";
import type { PageFunction } from "./functions";
import type { Message } from "./outbox";
import { Palette } from "./palette";

const mostBytes = 128 << 10;

const fitsItself = CSS.supports("field-sizing", "content");

/** Makes a text area as tall as its text where the style sheet cannot. That takes two layouts. */
export function fit(field: HTMLTextAreaElement): void {
  if (fitsItself) return;
  field.style.height = "auto";
  field.style.height = `${field.scrollHeight + field.offsetHeight - field.clientHeight}px`;
}

/** Where messages are written. Its draft outlives a reload, and a refused message comes back to it. */
export class Composer {
  readonly field: HTMLTextAreaElement;
  private readonly picker: HTMLSelectElement;
  private readonly attachments: Attachments;
  private readonly palette: Palette;
  private draftKey: string;

  constructor(
    root: HTMLElement,
    private readonly connection: Connection,
    private readonly send: (message: Message) => Promise<void>,
    functions: () => PageFunction[],
    called: () => void,
  ) {
    const form = find<HTMLFormElement>(".composer", root);
    this.field = find("textarea", form);
    this.picker = find("select", form);
    this.attachments = new Attachments(
      root,
      connection,
      () => this.picker.selectedOptions[0]?.dataset.images !== undefined,
    );
    this.palette = new Palette(root, this.field, functions, called);

    this.draftKey = `draft ${connection.session}`;
    this.write(this.field.value || recall(this.draftKey, ""));
    this.field.addEventListener("input", () => this.saveDraft());
    this.rememberModel();

    this.field.addEventListener("keydown", (event) => {
      if (!isEnter(event)) return;
      event.preventDefault();
      this.enter().catch(complain);
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit().catch(complain);
    });
    on(root, "click", "[data-starter]", ({ dataset }) => {
      this.field.focus();
      send({ text: dataset.starter ?? "" }).catch(complain);
    });
    if (hasMouse() && window === top) this.field.focus();
  }

  get model(): string {
    return this.picker.value;
  }

  /** Gives back the text of a message that was not taken, before anything typed since. */
  restore(text: string): void {
    this.write([text, this.field.value].filter(Boolean).join("\n"));
  }

  saveDraft(): void {
    keep(this.draftKey, "");
    this.draftKey = `draft ${this.connection.session}`;
    keep(this.draftKey, this.field.value);
    fit(this.field);
  }

  private write(text: string): void {
    if (this.field.value !== text) this.field.value = text;
    this.saveDraft();
  }

  /** A new chat starts with the model that was last picked. */
  private rememberModel(): void {
    const last = [...this.picker.options].find(({ value }) => value === recall("model", ""));
    if (last && !this.connection.session) last.selected = true;
    this.picker.addEventListener("change", () => keep("model", this.model));
  }

  private async enter(): Promise<void> {
    if (!this.palette.active || !(await this.palette.chooseSelected())) await this.submit();
  }

  private async submit(): Promise<void> {
    if (this.attachments.uploading && !(await this.attachments.arrived())) return;
    const text = this.field.value;
    if (new Blob([text]).size > mostBytes) throw new Error(t("chat.js.too_long"));
    const files = this.attachments.take();
    if (text.trim() === "" && files.ids.length === 0) return;
    this.write("");
    try {
      await this.send({ text: text.trimEnd(), attachments: files.ids });
    } catch (error) {
      this.restore(text);
      files.putBack();
      throw error;
    }
  }
}
