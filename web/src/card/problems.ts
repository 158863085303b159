// Puts what is wrong with a form beside its fields.

import { newID, t } from "../ui/page";
import { shift } from "./decimal";
import { type Problem, part, type Reading } from "./fields";
import { wording } from "./frames";

/** Shows these problems in place of any earlier ones. */
export function showProblems(form: HTMLElement, { places }: Reading, problems: Problem[]): void {
  for (const line of form.querySelectorAll("[data-problem]")) line.replaceChildren();
  for (const input of form.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
  for (const problem of problems) {
    // A value inside a JSON editor has no field of its own, so the nearest one above takes its problem.
    let pointer = problem.pointer;
    while (pointer && !places.has(pointer)) pointer = pointer.slice(0, Math.max(pointer.lastIndexOf("/"), 0));
    const field = places.get(pointer);
    const line = field && part(field, "problem");
    if (!field || !line) continue;
    const inside = problem.pointer.slice(pointer.length + 1);
    line.append(`${inside && `${inside}: `}${describe(problem, field)}\n`);
    line.id ||= newID();
    const input = part(field, "input");
    input?.setAttribute("aria-invalid", "true");
    input?.setAttribute("aria-describedby", line.id);
  }
}

function describe({ keyword = "", limit = "", message = "" }: Problem, field: HTMLElement): string {
  const key = keyword === "type" && limit === "integer" ? limit : keyword;
  const shown = /imum$/.test(keyword) ? (shift(limit, -Number(field.dataset.places ?? 0)) ?? limit) : limit;
  return wording(`card.js.problem.${key}`, { Limit: shown }) ?? t("card.js.problem.other", { Message: message });
}

/** Takes the person to the first problem. */
export function focusProblem(form: HTMLElement): void {
  form.querySelector("[data-problem]:not(:empty), .notice:not(:empty)")?.scrollIntoView({ block: "nearest" });
  form.querySelector<HTMLElement>("[aria-invalid]")?.focus();
}
