// Keeps a click that was meant for something else from confirming a call.

const pause = 500;
const guarded = "[data-guarded]";

/** Names a button together with what it would confirm. */
function keyOf(button: Element): string {
  const card = button.closest<HTMLElement>("[data-call]");
  return `${card?.dataset.call} ${card?.dataset.digest} ${button.getAttribute("data-guarded")}`;
}

const overlap = (a: DOMRect, b: DOMRect): boolean =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const holds = new WeakMap<Element, Set<unknown>>();

/** Disables a button for as long as any reason holds. It keeps its focus and its place. */
export function hold(button: Element, reason: unknown, held: boolean): void {
  const reasons = holds.get(button) ?? new Set();
  holds.set(button, reasons);
  if (held) reasons.add(reason);
  else reasons.delete(reason);
  button.ariaDisabled = reasons.size > 0 ? "true" : null;
}

/**
 * Disables a confirming button for a moment when it appears, when its card changes, and when it
 * moves under a resting pointer or to where another one was.
 */
export function guardConfirms(root: HTMLElement): void {
  let places = new Map<string, DOMRect>();
  let pointer = new DOMRect(-1, -1, 0, 0);
  let changedAt = 0;

  function measure(judge: boolean): void {
    const now = new Map<string, DOMRect>();
    for (const button of root.querySelectorAll(guarded)) {
      const key = keyOf(button);
      const place = button.getBoundingClientRect();
      if (place.width === 0) continue;
      now.set(key, place);
      const before = places.get(key);
      const arrivedAt = (spot: DOMRect): boolean => overlap(place, spot) && !(before && overlap(before, spot));
      if (!before || (judge && [pointer, ...places.values()].some(arrivedAt))) {
        const reason = Symbol();
        hold(button, reason, true);
        setTimeout(() => hold(button, reason, false), pause);
      }
    }
    places = now;
  }

  new MutationObserver(() => {
    changedAt = performance.now();
    measure(true);
  }).observe(root, { subtree: true, childList: true, attributeFilter: ["data-digest", "hidden", "open", "class"] });
  // A scroll that follows a change is the page's doing; any other is the person's.
  document.addEventListener("scroll", () => measure(performance.now() - changedAt < 100), {
    capture: true,
    passive: true,
  });
  root.addEventListener("pointermove", (event: PointerEvent) => {
    if (event.pointerType === "mouse") pointer = new DOMRect(event.clientX, event.clientY, 1, 1);
    measure(false);
  });
  measure(false);
}
