import { t } from "./page";
import { toast } from "./toast";

/** Copies text. The clipboard API would need a secure context, which an office host name is not. */
export function copy(text: string): void {
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  // Safari copies only while something is selected.
  const selection = getSelection();
  const borrowed = selection?.isCollapsed && document.activeElement;
  if (borrowed) selection.selectAllChildren(borrowed);
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (borrowed) selection.removeAllRanges();
  toast(t(copied ? "ui.js.copied" : "ui.js.copy_failed"), copied ? "neutral" : "danger");
}
