/** Finds an element that the page's markup is known to have. */
export function find<E extends Element = HTMLElement>(selector: string, root: ParentNode = document): E {
  const element = root.querySelector<E>(selector);
  if (!element) throw new Error(`The page has no ${selector}`);
  return element;
}

/** Handles an event for every element, present or future, that matches a selector. */
export function on<K extends keyof HTMLElementEventMap, E extends HTMLElement = HTMLElement>(
  root: EventTarget,
  type: K,
  selector: string,
  handle: (element: E, event: HTMLElementEventMap[K]) => void,
): void {
  root.addEventListener(type, (event) => {
    const element = event.target instanceof Element ? event.target.closest<E>(selector) : null;
    if (element) handle(element, event as HTMLElementEventMap[K]);
  });
}

/** Parses markup that the server rendered. */
export function parse(html: string): DocumentFragment {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Without one, focusing a field brings up a keyboard that takes half the screen. */
export const hasMouse = (): boolean => matchMedia("(pointer: fine)").matches;
