import { Idiomorph } from "idiomorph";

/**
 * Updates an element to match markup that the server rendered, keeping focus, what is being typed, and
 * which details are open. An element with data-keep is left exactly as it is while the markup has its id.
 */
export function morph(element: Element, html: string, morphStyle: "outerHTML" | "innerHTML" = "outerHTML"): void {
  Idiomorph.morph(element, html, {
    morphStyle,
    ignoreActiveValue: document.activeElement?.matches("input, textarea") ?? false,
    callbacks: {
      beforeNodeMorphed: (old: Node) => !(old instanceof Element && old.hasAttribute("data-keep")),
      beforeAttributeUpdated: (name: string) => name !== "open",
    },
  });
}
