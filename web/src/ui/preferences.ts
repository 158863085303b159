import { url } from "./page";

/** The server reads these cookies, so that a page arrives in the right theme and language. */
function remember(name: string, value: string): void {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs a secure context
  document.cookie = `countersign_${name}=${value}; path=${url("/")}; max-age=31536000; samesite=lax`;
}

/** Sets the theme: "light", "dark" or "system". */
export function setTheme(theme: string): void {
  remember("theme", theme);
  document.documentElement.dataset.theme = theme;
  for (const button of document.querySelectorAll<HTMLElement>("[data-set-theme]")) {
    button.setAttribute("aria-pressed", String(button.dataset.setTheme === theme));
  }
}

export function setLanguage(language: string): void {
  remember("language", language);
  location.reload();
}
