import { find, parse } from "../ui/dom";
import { url } from "../ui/page";
import { request } from "../ui/request";
import { toast } from "../ui/toast";

const pause = 120;

/** Replaces the page's results while somebody types in its search form. */
export function searchAsTyped(form: HTMLFormElement): void {
  const input = find<HTMLInputElement>("input", form);
  const route = new URL(form.action).pathname.slice(url("").length);
  let timer = 0;
  let latest = new AbortController();

  async function search(signal: AbortSignal): Promise<void> {
    const address = `${route}?${new URLSearchParams({ q: input.value })}`;
    const response = await request(address, { signal });
    find("#results").replaceWith(find("#results", parse(await response.text())));
    history.replaceState(null, "", url(address));
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    latest.abort();
    latest = new AbortController();
    const { signal } = latest;
    timer = setTimeout(
      () => search(signal).catch((error: Error) => signal.aborted || toast(error.message, "danger")),
      pause,
    );
  });
}
