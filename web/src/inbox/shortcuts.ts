import { find } from "../ui/dom";
import { composing } from "../ui/keys";
import type { Inbox } from "./inbox";

/** Listens for the inbox's keys. None decides a call by itself: each only leads to the control that does. */
export function mountShortcuts(inbox: Inbox): void {
  const control = (selector: string): HTMLElement | null => document.querySelector<HTMLElement>(selector);
  const step = (by: 1 | -1): void => {
    inbox.step(by);
    control("#inbox-pane")?.focus();
  };
  const actions: Record<string, () => void> = {
    j: () => step(1),
    k: () => step(-1),
    c: () => control('#inbox-call [data-do="confirm"]')?.focus(),
    m: () => control('#inbox-call [data-show="edit"]')?.click(),
    r: () => control('#inbox-call [data-show="reject"]')?.click(),
    "/": () => control("#inbox-tool")?.focus(),
    "?": () => find<HTMLDialogElement>("#inbox-keys").showModal(),
  };
  document.addEventListener("keydown", (event: KeyboardEvent) => {
    const action = actions[event.key.toLowerCase()];
    // A form may hold a draft, which moving on would lose.
    const busy = event.target instanceof Element && event.target.closest("form, dialog");
    if (!action || busy || composing(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
