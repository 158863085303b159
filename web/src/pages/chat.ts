import "../chat/sidebar.css";
import { Chat } from "../chat/chat";
import { complain } from "../chat/complain";
import { demoFunctions } from "../chat/demo";
import { Sidebar } from "../chat/sidebar";
import { find, on } from "../ui/dom";
import { url } from "../ui/page";
import { request } from "../ui/request";
import { setTabTitle } from "../ui/title";

const root = find("#chat");
const heading = find(".chat-head h1");
const chat: Chat = new Chat(root, {
  functions: root.dataset.demo === undefined ? [] : demoFunctions,
  created(session: string): void {
    history.replaceState(null, "", url(`/chat/${session}`));
    find(".chat-head .menu").hidden = false;
  },
  changed: refresh,
  gone: leave,
});
const sidebar = new Sidebar(() => chat.session);

function setTitle(title: string | undefined): void {
  if (!title) return;
  heading.textContent = title;
  setTabTitle({ text: `${title} · Countersign` });
}

function refresh(): void {
  // The list is only a little stale if this fails, and the chat already says that it is reconnecting.
  sidebar.refresh().then(
    () => setTitle(sidebar.title()),
    () => {},
  );
}

function leave(): void {
  location.replace(url("/"));
}

function onDialog(id: string, act: (form: HTMLFormElement) => Promise<void>): void {
  on<"submit", HTMLFormElement>(document, "submit", `#${id} form`, (form, event) => {
    event.preventDefault();
    form.closest("dialog")?.close();
    act(form).catch(complain);
  });
}

const titleField = find<HTMLInputElement>("#rename-chat input");
on(document, "click", '[data-open="rename-chat"]', () => {
  titleField.value = heading.textContent ?? "";
  titleField.select();
});
onDialog("rename-chat", async () => {
  await request(`/api/sessions/${chat.session}`, {
    method: "PATCH",
    body: JSON.stringify({ title: titleField.value }),
  });
  setTitle(titleField.value);
  refresh();
});
onDialog("delete-chat", () => request(`/api/sessions/${chat.session}`, { method: "DELETE" }).then(leave));
on(document, "click", "[data-export]", ({ dataset }) => {
  Object.assign(document.createElement("a"), {
    href: url(`/chat/${chat.session}/export?format=${dataset.export}`),
    download: "",
  }).click();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());

const sought = Number(new URLSearchParams(location.search).get("seq"));
if (sought > 0) chat.reveal(sought).catch(complain);
