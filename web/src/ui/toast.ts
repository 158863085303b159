import { find } from "./dom";

/** Shows a passing message without taking focus. With an action, the message is a button. */
export function toast(text: string, tone: "neutral" | "danger" = "neutral", action?: () => void): void {
  const element = document.createElement(action ? "button" : "div");
  element.className = "toast";
  element.dataset.tone = tone;
  element.textContent = text;
  element.addEventListener("click", () => {
    action?.();
    element.remove();
  });
  find("#toasts").append(element);
  setTimeout(() => element.remove(), action || tone === "danger" ? 10_000 : 2500);
}

/** Tells a screen reader something, showing nothing. */
export function announce(text: string): void {
  const line = document.createElement("p");
  line.textContent = text;
  find("#announcer").append(line);
  setTimeout(() => line.remove(), 10_000);
}
