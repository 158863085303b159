// A call's folded details, and its running time.

import { serverNow, t } from "../ui/page";
import { request } from "../ui/request";
import { explain, failure } from "./frames";

/** Fetches the details of a call when its fold opens, and again when the call moves on while it is open. */
export function loadDetails(root: HTMLElement): void {
  const load = (): void => {
    for (const body of root.querySelectorAll<HTMLElement>("[open] > [data-lazy]:not([aria-busy], [data-failed])")) {
      void fill(body);
    }
  };
  new MutationObserver(load).observe(root, { subtree: true, childList: true });
  root.addEventListener(
    "toggle",
    ({ target }: Event) => {
      (target as Element).querySelector("[data-failed]")?.removeAttribute("data-failed");
      load();
    },
    { capture: true },
  );
}

async function fill(body: HTMLElement): Promise<void> {
  body.ariaBusy = "true";
  try {
    const response = await request(`/calls/${body.closest<HTMLElement>("[data-call]")?.dataset.call}/details`);
    body.innerHTML = await response.text();
    body.removeAttribute("data-lazy");
  } catch (error) {
    body.dataset.failed = "true";
    body.textContent = explain(failure(error));
  }
  body.ariaBusy = null;
}

/** Counts the seconds since a call started, in a shadow root that a morph leaves alone. */
class RunTime extends HTMLElement {
  private readonly text = this.attachShadow({ mode: "open" });
  private timer = 0;

  connectedCallback(): void {
    const seconds = Math.floor((serverNow() - Number(this.getAttribute("since"))) / 1000);
    this.text.textContent = seconds > 0 ? seconds + t("ui.js.s") : "";
    this.timer = setTimeout(() => this.connectedCallback(), 1000);
  }

  disconnectedCallback(): void {
    clearTimeout(this.timer);
  }
}

customElements.define("run-time", RunTime);
