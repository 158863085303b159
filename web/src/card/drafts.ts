// Keeps a Modify form's fields through a reload, for as long as the tab is open.

import { find, parse } from "../ui/dom";
import { keep, recall } from "../ui/storage";

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** What markup does not hold. A text area's default loses a leading line end on its way through markup. */
type Entry = Partial<Pick<HTMLInputElement, "value" | "defaultValue" | "checked">>;

/** The markup has the items that were added or removed, and each value as it was proposed. */
type Draft = [markup?: string, entries?: Entry[]];

const keyOf = (panel: HTMLElement): string => `edit ${panel.dataset.draft}`;

const controlsOf = (fields: Element): Control[] => [...fields.querySelectorAll<Control>("input, textarea, select")];

function entryOf(control: Control): Entry {
  if (control instanceof HTMLTextAreaElement) return { defaultValue: control.defaultValue, value: control.value };
  if (control.type === "password") return {};
  return control.type === "checkbox" ? { checked: (control as HTMLInputElement).checked } : { value: control.value };
}

export function saveDraft(panel: HTMLElement): void {
  const fields = find(".form", panel);
  keep(keyOf(panel), [fields.outerHTML, controlsOf(fields).map(entryOf)]);
}

export const hasDraft = (panel: HTMLElement): boolean => recall<Draft>(keyOf(panel), []).length > 0;

export const dropDraft = (panel: HTMLElement): void => keep(keyOf(panel), []);

/** Puts the saved fields, if there are any, in place of the panel's own. */
export function restoreDraft(panel: HTMLElement): void {
  const [markup, entries] = recall<Draft>(keyOf(panel), []);
  if (!markup) return;
  find(".form", panel).replaceWith(parse(markup));
  for (const [i, control] of controlsOf(find(".form", panel)).entries()) Object.assign(control, entries?.[i]);
}
