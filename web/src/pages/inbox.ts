import "../inbox/inbox.css";
import { type Answer, mountCards } from "../card";
import { Inbox } from "../inbox/inbox";
import { mountShortcuts } from "../inbox/shortcuts";
import { find, on } from "../ui/dom";
import { t } from "../ui/page";
import { request } from "../ui/request";
import { toast } from "../ui/toast";

const root = find("#inbox");
const pane = document.getElementById("inbox-pane");
const inbox = new Inbox(root);

/** A call's id begins with its session's. */
async function send(frame: string): Promise<Answer> {
  const [session] = inbox.opened.split("-");
  const init = { method: "POST", headers: { "Content-Type": "application/json" }, body: frame };
  return (await request(`/api/sessions/${session}/commands`, init)).json();
}

if (pane) mountCards(pane, send);
mountShortcuts(inbox);

on(root, "click", "[data-item], [data-back]", (link: HTMLElement, event: MouseEvent) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const left = inbox.opened;
  inbox.open(link.dataset.item ?? "");
  (link.dataset.item ? pane : document.querySelector<HTMLElement>(`[data-item="${left}"]`))?.focus();
});
on(root, "click", "[data-next]", () => {
  inbox.step(1);
  pane?.focus();
});
on<"change", HTMLFormElement>(root, "change", "#inbox-filter", (form) => {
  const chosen = [...new FormData(form)].flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  inbox.filter(`?${new URLSearchParams(chosen)}`);
});
on(root, "click", "[data-revoke]", async (button: HTMLElement) => {
  try {
    await request(`/api/grants/${button.dataset.revoke}`, { method: "DELETE" });
    toast(t("inbox.js.revoked"));
  } catch (error) {
    toast((error as Error).message, "danger");
  }
  inbox.filter(root.dataset.query ?? "");
});

// Where there is room beside the list, the most urgent call is open from the start.
if (!inbox.opened && pane?.checkVisibility()) inbox.step(1);
