// Images and downloads. A browser would ask for them without the pass, so they are fetched here.
import { complain } from "../chat/complain";
import { on } from "../ui/dom";
import { url } from "../ui/page";
import { request } from "../ui/request";

const own = location.origin + url("");
const images = new Map<string, Promise<string>>();

async function download(link: HTMLAnchorElement): Promise<void> {
  const response = await request(link.href.slice(own.length));
  const named = response.headers.get("Content-Disposition")?.match(/filename(\*=utf-8''|=)"?([^";]+)/i);
  const name = named?.[1] === "=" ? named[2] : decodeURIComponent(named?.[2] ?? "");
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name ?? "" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function show(image: HTMLImageElement): Promise<void> {
  const route = image.src.slice(own.length);
  const address = images.get(route) ?? request(route).then(async (file) => URL.createObjectURL(await file.blob()));
  images.set(route, address);
  image.src = await address;
}

export function fetchFilesWithPass(root: HTMLElement): void {
  const failed = ({ target }: Event): void => {
    if (target instanceof HTMLImageElement && target.src.startsWith(`${own}/`)) show(target).catch(complain);
  };
  root.addEventListener("error", failed, { capture: true });
  on<"click", HTMLAnchorElement>(root, "click", "a[href]", (link, event) => {
    if (!link.href.startsWith(`${own}/`)) return;
    event.preventDefault();
    download(link).catch(complain);
  });
}
