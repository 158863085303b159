// Reads and drives the fields that templates/card/form draws.

import { readNumber, shift } from "./decimal";

type Input = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** Something wrong with one value, from the gate or from this page. */
export interface Problem {
  pointer: string;
  keyword?: string;
  limit?: string;
  message?: string;
}

/** A form's content. */
export interface Reading {
  json: string;
  problems: Problem[];
  /** Each field by the JSON Pointer of its value. */
  places: Map<string, HTMLElement>;
}

const anyField = "[data-control]";

/** Finds a part of a field itself, not of a field inside it. */
export function part<T extends HTMLElement>(field: HTMLElement, name: string): T | null {
  return field.querySelector<T>(`:scope > [data-${name}], :scope > :not([data-children]) [data-${name}]`);
}

const childrenOf = (field: HTMLElement): HTMLElement[] =>
  [...(part(field, "children")?.children ?? [])] as HTMLElement[];

const stateOf = (field: HTMLElement): string => part<HTMLSelectElement>(field, "presence")?.value ?? "value";

/** Writes the form as JSON, in which whatever was not touched is exactly as it came. */
export function read(form: HTMLElement): Reading {
  const reading: Reading = { json: "{}", problems: [], places: new Map() };
  const root = form.querySelector<HTMLElement>(anyField);
  reading.json = (root && readField(root, "", reading)) ?? "{}";
  return reading;
}

function readField(field: HTMLElement, pointer: string, reading: Reading): string | undefined {
  reading.places.set(pointer, field);
  const state = stateOf(field);
  let json: string | undefined;
  if (state === "null") json = "null";
  else if (state === "value") json = readValue(field, pointer, reading);
  const changed = field.dataset.raw === undefined ? state !== field.dataset.state : json !== field.dataset.raw;
  field.toggleAttribute("data-changed", changed);
  return json;
}

function readValue(field: HTMLElement, pointer: string, reading: Reading): string | undefined {
  const { control, raw } = field.dataset;
  if (control === "object") {
    const members = childrenOf(field).flatMap((member: HTMLElement) => {
      const key = member.dataset.key ?? '""';
      const token = (JSON.parse(key) as string).replaceAll("~", "~0").replaceAll("/", "~1");
      const json = readField(member, `${pointer}/${token}`, reading);
      return json === undefined ? [] : [`${key}:${json}`];
    });
    return `{${members.join(",")}}`;
  }
  if (control === "list") {
    const items = childrenOf(field).map((item: HTMLElement, index: number) => {
      const json = readField(item, `${pointer}/${index}`, reading);
      if (json === undefined) reading.problems.push({ pointer: `${pointer}/${index}`, keyword: "required" });
      return json ?? "null";
    });
    return `[${items.join(",")}]`;
  }
  const input = part<Input>(field, "input");
  if (!input || (raw !== undefined && raw !== "null" && untouched(input))) return raw;
  return readInput(field, input, (keyword: string) => void reading.problems.push({ pointer, keyword }));
}

function untouched(input: Input): boolean {
  if (input instanceof HTMLSelectElement) return input.selectedOptions[0]?.defaultSelected ?? false;
  if (input instanceof HTMLInputElement && input.type === "checkbox") return input.checked === input.defaultChecked;
  return input.value === input.defaultValue;
}

function readInput(field: HTMLElement, input: Input, refuse: (keyword: string) => undefined): string | undefined {
  const { control, raw, places } = field.dataset;
  const typed = input.value;
  if (control === "switch") return String((input as HTMLInputElement).checked);
  if (control === "choice") return typed || undefined;
  if (control === "date") return input.validity.badInput ? refuse("date") : typed ? JSON.stringify(typed) : undefined;
  if (control === "json") return typed.trim() ? (isJSON(typed) ? typed : refuse("json")) : undefined;
  if (control === "number" || places !== undefined) {
    if (!typed.trim()) return undefined;
    const number = shift(readNumber(typed) ?? "", Number(places ?? 0));
    if (!number) return refuse("number");
    if (Number(places) > 0 && number.includes(".")) return refuse("decimals");
    return control === "number" ? number : JSON.stringify(number);
  }
  // A required text that nobody has filled in is missing, which is not the same as empty.
  if (!typed && raw === undefined && field.dataset.key && !part(field, "presence")) return undefined;
  // A text area turns every line end into LF.
  const crlf = raw?.startsWith('"') && /^[^\n]*\r\n/.test(JSON.parse(raw) as string);
  return JSON.stringify(crlf ? typed.replaceAll("\n", "\r\n") : typed);
}

function isJSON(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Keeps a field's input and its presence (a value, null or left out) in step after either has changed. */
export function edited(target: HTMLElement): void {
  const field = target.closest<HTMLElement>(anyField);
  const presence = field && part<HTMLSelectElement>(field, "presence");
  if (!field || !presence) return;
  const input = part<Input>(field, "input");
  if (target === presence) {
    field.toggleAttribute("data-chosen", presence.value === "value");
    if (input instanceof HTMLInputElement && input.type === "checkbox") input.checked &&= presence.value === "value";
    else if (input && presence.value !== "value") input.value = "";
  } else {
    // Clearing what one has typed puts a field back as it was.
    const cleared = input?.value === "" && !field.hasAttribute("data-chosen");
    presence.value = cleared ? (field.dataset.state ?? "value") : "value";
  }
}

/** Adds a blank item to the list that a button belongs to. */
export function addItem(button: HTMLElement): void {
  const list = button.closest<HTMLElement>(anyField);
  const blank = list && part<HTMLTemplateElement>(list, "blank")?.content.firstElementChild;
  if (!list || !blank) return;
  const item = part(list, "children")?.appendChild(document.importNode(blank, true));
  item?.querySelector<HTMLElement>("[data-input]")?.focus();
}

/** Removes the item that a button belongs to. */
export function removeItem(button: HTMLElement): void {
  const item = button.closest<HTMLElement>(anyField);
  const list = item?.parentElement?.closest<HTMLElement>(anyField);
  item?.remove();
  if (list) part(list, "add")?.focus();
}
