// Makes the markup of templates/card work. Update that markup with ui/morph, which keeps drafts and folds.

import "./card.css";
import "./form.css";
import "./value.css";
import { find, hasMouse, on } from "../ui/dom";
import { composing } from "../ui/keys";
import { request } from "../ui/request";
import { toast } from "../ui/toast";
import { loadDetails } from "./details";
import { dropDraft, hasDraft, restoreDraft, saveDraft } from "./drafts";
import { Editor } from "./editor";
import { addItem, edited, read, removeItem } from "./fields";
import { type Answer, explain, type Frame, failure, frameText, type Send } from "./frames";
import { guardConfirms, hold } from "./guard";
import { focusProblem, showProblems } from "./problems";

export type { Answer, Send };

const editors = new WeakMap<Element, Editor>();

/** The call, or the tool's form, that an element belongs to. */
const cardOf = (element: Element): HTMLElement => element.closest("[data-call], form[data-tool]") as HTMLElement;

/** Handles every call and tool form under root, present or future. */
export function mountCards(root: HTMLElement, send: Send): void {
  guardConfirms(root);
  loadDetails(root);

  /** Sends a frame for a button, unless that is disabled. A refusal is shown on the card. */
  async function act(button: HTMLElement, frame: Frame, args?: string): Promise<Answer | undefined> {
    if (button.ariaDisabled) return undefined;
    const card = cardOf(button);
    const focused = card.contains(document.activeElement);
    tell(card, "");
    hold(button, send, true);
    const answer = await send(frameText({ ...frame, call_id: card.dataset.call }, args)).catch(failure);
    hold(button, send, false);
    if (answer.type === "error" && !answer.problems) tell(card, explain(answer), answer.code);
    // The button is about to go. Focus stays on the card, and never falls on another Confirm.
    const stayed = card.contains(document.activeElement) || document.activeElement === document.body;
    if (answer.type !== "error" && focused && stayed) card.focus({ preventScroll: true });
    return answer;
  }

  on(root, "click", "[data-do]", (button: HTMLElement) => {
    const card = cardOf(button);
    const frame: Frame = { type: button.dataset.do };
    if (frame.type === "confirm") {
      frame.digest = card.dataset.digest;
      frame.grant = card.querySelector<HTMLInputElement>("[data-grant]")?.checked;
    }
    void act(button, frame);
  });

  on<"submit", HTMLFormElement>(root, "submit", "form[data-form]", async (form, event) => {
    event.preventDefault();
    const button = find("button:not([type])", form);
    if (button.ariaDisabled) return;
    const reading = read(form);
    showProblems(form, reading, reading.problems);
    if (reading.problems.length > 0) return focusProblem(form);
    form.toggleAttribute("data-sending", true);
    const answer = await act(button, frameOf(form), reading.places.size > 0 ? reading.json : undefined);
    form.toggleAttribute("data-sending", false);
    if (answer?.problems) {
      showProblems(form, reading, answer.problems);
      focusProblem(form);
    } else if (answer?.type === "ack") {
      closePanel(form);
      if (form.dataset.tool) form.dispatchEvent(new CustomEvent("called", { bubbles: true, detail: answer.call_id }));
    }
  });

  mountPanels(root);
  mountFields(root);
  reopenDrafts(root);
}

function frameOf(form: HTMLFormElement): Frame {
  const type = form.dataset.form;
  const entry = (name: string): string | undefined => new FormData(form).get(name)?.toString().trim();
  if (type === "modify") return { type, digest: cardOf(form).dataset.digest, seen: editors.get(form)?.seen() };
  if (type === "settle") return { type, happened: entry("happened") === "true", note: entry("note") };
  return { type, reason: entry("reason"), tool: form.dataset.tool };
}

/** Says something on a card or, if the card has left the page, in passing. */
function tell(card: HTMLElement, text: string, code = ""): void {
  const line = card.isConnected ? card.querySelector<HTMLElement>("[data-told]") : null;
  if (line) {
    line.textContent = text;
    // Anything but "who decided what" is out of date once the call has stopped waiting.
    line.dataset.told = card.dataset.status === "waiting" && code !== "already_decided" ? "waiting" : "";
    if (text) line.scrollIntoView({ block: "nearest" });
  } else if (text) {
    toast(text, "danger");
  }
}

function mountPanels(root: HTMLElement): void {
  on(root, "click", "[data-show]", async (button: HTMLElement) => {
    const card = cardOf(button);
    const panel = find(`[data-panel="${button.dataset.show}"]`, card);
    if (button.ariaDisabled) return;
    tell(card, "");
    hold(button, panel, true);
    try {
      if (button.dataset.show === "edit") await loadEditor(card, panel);
      panel.hidden = false;
      panel.scrollIntoView({ block: "nearest" });
      // A touch screen's keyboard would cover the preset reasons.
      const first = panel.querySelector<HTMLElement>(hasMouse() ? "[data-input], input" : "[data-input]");
      (first ?? card).focus({ preventScroll: !first });
    } catch (error) {
      tell(card, explain(failure(error)));
    }
    hold(button, panel, false);
  });
  on(root, "click", "[data-cancel]", (button: HTMLElement) => closePanel(button)?.focus());
  on(root, "click", "[data-preset]", (button: HTMLElement) => {
    const reason = find<HTMLInputElement>("input", button.closest("form") ?? button);
    reason.value = button.textContent?.trim() ?? "";
    if (hasMouse()) reason.focus();
  });
  on(root, "keydown", '[data-panel="reject"]', (panel: HTMLElement, event: KeyboardEvent) => {
    if (event.key === "Escape" && !composing(event)) closePanel(panel)?.focus();
  });
}

async function loadEditor(card: HTMLElement, panel: HTMLElement): Promise<void> {
  panel.innerHTML = await (await request(`/calls/${card.dataset.call}/form`)).text();
  const form = find<HTMLFormElement>("form", panel);
  const editor = new Editor(form, (text: string) => tell(card, text));
  editors.set(form, editor);
  restoreDraft(panel);
  editor.changed();
}

/** Opens Modify on each card that comes into the page with a draft. It takes no focus. */
function reopenDrafts(root: HTMLElement): void {
  const met = new WeakSet<Element>();
  const reopen = (): void => {
    for (const panel of root.querySelectorAll<HTMLElement>("[data-draft]")) {
      if (met.has(panel)) continue;
      met.add(panel);
      if (!hasDraft(panel)) continue;
      loadEditor(cardOf(panel), panel).then(
        () => panel.removeAttribute("hidden"),
        () => {}, // Modify tries again
      );
    }
  };
  new MutationObserver(reopen).observe(root, { subtree: true, childList: true });
  reopen();
}

/** Closes the panel that an element is in, and returns the button that opens it. */
function closePanel(inside: Element): HTMLElement | null | undefined {
  const panel = inside.closest<HTMLElement>("[data-panel]");
  if (!panel) return undefined;
  panel.hidden = true;
  if (panel.dataset.panel === "edit") {
    dropDraft(panel);
    panel.replaceChildren();
  }
  return cardOf(panel)?.querySelector<HTMLElement>(`[data-show="${panel.dataset.panel}"]`);
}

function mountFields(root: HTMLElement): void {
  const changing = (change: (target: HTMLElement) => void) => (target: HTMLElement) => {
    const panel = target.closest<HTMLElement>("[data-draft]");
    change(target);
    if (!panel) return;
    editors.get(find("form", panel))?.changed();
    saveDraft(panel);
  };
  on(root, "input", "[data-input], [data-presence]", changing(edited));
  on(root, "click", "[data-add]", changing(addItem));
  on(root, "click", "[data-remove]", changing(removeItem));
}
