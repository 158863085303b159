/** Whether a key press belongs to an input method. Safari ends the composition first, leaving only keyCode 229. */
export function composing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

/** Whether a key press is an Enter that means "go". */
export function isEnter(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !composing(event);
}

/** Keeps the Enter that picks a candidate from submitting any form or reaching any handler. */
export function guardComposition(): void {
  const guard = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || !composing(event)) return;
    event.stopPropagation();
    if (!event.isComposing && event.target instanceof HTMLInputElement) event.preventDefault();
  };
  addEventListener("keydown", guard, { capture: true });
}
