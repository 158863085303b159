// The buttons on messages, answers and grants.
import { copy } from "../ui/copy";
import { find, on } from "../ui/dom";
import { composing, isEnter } from "../ui/keys";
import { complain } from "./complain";
import { type Composer, fit } from "./composer";
import type { Connection } from "./connection";
import type { Message } from "./outbox";

type Send = (message: Message) => Promise<void>;

const itemOf = (element: Element): HTMLElement => element.closest(".item") as HTMLElement;

export function mountActions(root: HTMLElement, connection: Connection, composer: Composer, send: Send): void {
  const when = (action: string, act: (button: HTMLElement) => void): void =>
    on(root, "click", `[data-chat="${action}"]`, act);
  for (const type of ["stop", "retry", "regenerate"]) {
    when(type, () => {
      connection.command({ type, model: composer.model }).catch(complain);
      composer.field.focus({ preventScroll: true }); // the button is about to go
    });
  }
  when("copy-message", (button) => copy(find(".bubble", itemOf(button)).textContent ?? ""));
  when("copy-answer", (button) => copy(answerBefore(itemOf(button))));
  when("edit", (button) => edit(itemOf(button), find("template.editor", root), composer, send));
  on(root, "click", "[data-copy-code]", (button) =>
    copy(button.closest(".code")?.querySelector("code")?.textContent ?? ""),
  );
  on(root, "click", "[data-revoke]", ({ dataset }) => {
    connection.command({ type: "revoke_grant", call_id: dataset.revoke }).catch(complain);
  });
  root.addEventListener("expired", ({ target }) => (target as Element).closest(".grant")?.remove());
}

/** The Markdown of the replies in the turn that an item ends. */
function answerBefore(end: Element): string {
  const texts: string[] = [];
  for (let item = end.previousElementSibling; item && !item.matches(".turn-end"); item = item.previousElementSibling) {
    texts.unshift(item.querySelector<HTMLElement>(":scope > .prose")?.dataset.source ?? "");
  }
  return texts.filter(Boolean).join("\n\n");
}

function edit(item: HTMLElement, pattern: HTMLTemplateElement, composer: Composer, send: Send): void {
  const bubble = find(".bubble", item);
  const form = find("form", pattern.content).cloneNode(true) as HTMLFormElement;
  const field = find<HTMLTextAreaElement>("textarea", form);
  field.value = bubble.textContent ?? "";
  item.append(form);
  fit(field);
  field.focus();

  field.addEventListener("input", () => fit(field));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !composing(event)) form.reset();
    if (!isEnter(event)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("reset", () => {
    form.remove();
    find('[data-chat="edit"]', item).focus();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (field.readOnly) return;
    field.readOnly = true;
    const attachments = [...item.querySelectorAll<HTMLElement>("[data-attachment]")].map(
      ({ dataset }) => dataset.attachment ?? "",
    );
    await send({ text: field.value, attachments, replaces: Number(bubble.dataset.seq) }).then(
      () => composer.field.focus(),
      complain,
    );
    field.readOnly = false;
  });
}
