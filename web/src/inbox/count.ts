import { Socket } from "../ui/socket";
import { setTabTitle } from "../ui/title";

/** Shows how many calls need the viewer in the tab's title, and beside Inbox in the navigation. */
export function showCount(count: number): void {
  const badge = document.getElementById("inbox-count");
  if (badge) badge.textContent = count > 0 ? String(count) : "";
  setTabTitle({ count });
}

/**
 * Keeps that number current. The inbox has a socket of its own. Of the other tabs, one that is out of view
 * keeps its socket only until another is looked at, so that many tabs do not use up a person's connections.
 */
export function followCount(): void {
  if (!document.getElementById("inbox-count") || document.getElementById("inbox")) return;
  const tabs = new BroadcastChannel("countersign-count");
  let socket: Socket | undefined;
  const follow = (): void => {
    if (document.hidden) return;
    tabs.postMessage("following");
    socket ??= new Socket({
      route: () => "/inbox/count",
      receive(text: string): void {
        const { count }: { count?: number } = JSON.parse(text);
        if (count !== undefined) showCount(count);
      },
      signedOut: () => showCount(0), // leaving the page, and what is typed on it, is not for a badge to decide
    });
  };
  tabs.onmessage = (): void => {
    if (!document.hidden) return;
    socket?.close();
    socket = undefined;
    showCount(0);
  };
  document.addEventListener("visibilitychange", follow);
  follow();
}
