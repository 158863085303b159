// Loads on every page, before the page's own entry: the design system, and what its markup does.
import "../ui/tokens.css";
import "../ui/base.css";
import "../ui/controls.css";
import "../ui/pieces.css";
import "../ui/shell.css";
import "../ui/time";
import { followCount } from "../inbox/count";
import { copy } from "../ui/copy";
import { find, on } from "../ui/dom";
import { guardComposition } from "../ui/keys";
import { setLanguage, setTheme } from "../ui/preferences";

guardComposition();
followCount();
on(document, "click", "[data-copy]", (button) => copy(button.dataset.copy ?? ""));
on(document, "click", "[data-open]", (button) => find<HTMLDialogElement>(`#${button.dataset.open}`).showModal());
on(document, "click", "[data-close]", (button) => button.closest("dialog")?.close());
on(document, "click", "[data-set-theme]", (button) => setTheme(button.dataset.setTheme ?? ""));
on(document, "click", "[data-set-language]", (button) => setLanguage(button.dataset.setLanguage ?? ""));

// A menu closes on Escape, on a choice, and on a click elsewhere.
document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll<HTMLDetailsElement>(".menu[open]")) {
    menu.open = target instanceof Element && target.closest("summary, .segments")?.closest(".menu") === menu;
  }
});
on<"keydown", HTMLDetailsElement>(document, "keydown", ".menu[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  menu.open = false;
  find("summary", menu).focus();
});
