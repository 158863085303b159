import { Socket } from "../ui/socket";

/** Shows how many calls need the viewer beside Inbox in the navigation, if that is there. */
export function showCount(count: number): void {
  const badge = document.getElementById("inbox-count");
  if (badge) badge.textContent = count > 0 ? String(count) : "";
}

/** Keeps that number current while the page is in view. The inbox has a socket of its own. */
export function followCount(): void {
  if (!document.getElementById("inbox-count") || document.getElementById("inbox")) return;
  let socket: Socket | undefined;
  const follow = (): void => {
    socket?.close();
    if (document.hidden) return;
    socket = new Socket({
      route: () => "/inbox/count",
      receive(text: string): void {
        const { count }: { count?: number } = JSON.parse(text);
        if (count !== undefined) showCount(count);
      },
      signedOut: () => showCount(0), // leaving the page, and what is typed on it, is not for a badge to decide
    });
  };
  document.addEventListener("visibilitychange", follow);
  follow();
}
