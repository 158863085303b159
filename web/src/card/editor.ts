// The Modify form: previews an edit while it is typed, and knows whether that preview was seen.

import { find, parse } from "../ui/dom";
import { t } from "../ui/page";
import { request } from "../ui/request";
import { read } from "./fields";
import { explain, failure, frameText } from "./frames";
import { hold } from "./guard";
import { showProblems } from "./problems";

const typingPause = 200;

export class Editor {
  private readonly effect: HTMLElement;
  private readonly submit: HTMLElement;
  private readonly card: HTMLElement;
  /** The card and the arguments that the effect is of, or will be once it arrives. */
  private subject: string;
  private timer = 0;
  private asking?: AbortController;

  constructor(
    private readonly form: HTMLFormElement,
    private readonly tell: (text: string) => void,
  ) {
    this.effect = find("[data-effect]", form);
    this.submit = find("[data-guarded]", form);
    this.card = form.closest("[data-call]") ?? form;
    this.subject = `${form.dataset.basis} ${read(form).json}`;
    new MutationObserver(() => this.cardChanged()).observe(this.card, { attributeFilter: ["data-digest"] });
    this.changed();
  }

  /** Marks the effect as out of date, and asks for a new one when the typing pauses. */
  changed(): void {
    const { json, problems } = read(this.form);
    const subject = `${this.card.dataset.digest} ${json}${problems.map(({ keyword }) => keyword).join()}`;
    if (subject === this.subject) return;
    this.subject = subject;
    this.asking?.abort();
    clearTimeout(this.timer);
    this.wait(true);
    this.timer = setTimeout(() => this.preview(), typingPause);
  }

  /** The digest of the preview, if it is of what the form holds now and is in view. */
  seen(): string | undefined {
    const shown = this.effect.querySelector<HTMLElement>("[data-seen]");
    if (!shown || this.effect.ariaBusy || document.hidden) return undefined;
    const { top, bottom } = shown.getBoundingClientRect();
    return bottom > 0 && top < innerHeight ? shown.dataset.seen : undefined;
  }

  private cardChanged(): void {
    if (!this.form.isConnected || this.subject.startsWith(`${this.card.dataset.digest} `)) return;
    if (!this.form.hasAttribute("data-sending") && this.form.checkVisibility()) this.tell(t("card.js.changed"));
    this.changed();
  }

  private wait(waiting: boolean): void {
    this.effect.ariaBusy = waiting ? "true" : null;
    hold(this.submit, this, waiting);
  }

  private async preview(): Promise<void> {
    if (!this.form.isConnected) return;
    const reading = read(this.form);
    let problems = reading.problems;
    let effect: Node[] = [];
    if (problems.length === 0) {
      this.asking = new AbortController();
      const { signal } = this.asking;
      const { call, digest } = this.card.dataset;
      try {
        const body = frameText({ type: "preview", digest }, reading.json);
        const response = await request(`/calls/${call}/preview`, { method: "POST", body, signal });
        effect = [parse(await response.text())];
      } catch (error) {
        const answer = failure(error);
        problems = answer.problems ?? [];
        if (problems.length === 0) effect = [refusal(explain(answer))];
      }
      if (signal.aborted) return;
    }
    showProblems(this.form, reading, problems);
    this.effect.replaceChildren(...effect);
    this.wait(false);
    this.keepInView();
  }

  /** An effect or a problem that takes more room pushes the buttons down. The field being typed in comes first. */
  private keepInView(): void {
    if (!this.form.contains(document.activeElement)) return;
    for (const part of [this.submit, document.activeElement]) part?.scrollIntoView({ block: "nearest" });
  }
}

function refusal(text: string): HTMLElement {
  const line = document.createElement("p");
  line.className = "problem";
  line.textContent = text;
  return line;
}
