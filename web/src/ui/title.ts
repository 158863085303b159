// The tab's title is the page's own, after the number of calls that need the viewer. Both are kept on
// the element, since each bundle on a page has its own copy of this module.
import { find } from "./dom";

export function setTabTitle(change: { text?: string; count?: number }): void {
  const { dataset } = find("head > title");
  dataset.text = change.text ?? dataset.text ?? document.title;
  dataset.count = String(change.count ?? dataset.count ?? 0);
  document.title = dataset.count === "0" ? dataset.text : `(${dataset.count}) ${dataset.text}`;
}
