// The account, admin and tools pages. They are plain forms; this only smooths them.
import "../people/people.css";
import { searchAsTyped } from "../people/search";
import { on } from "../ui/dom";

// A page that answers a form takes its own address, so that reloading it makes no second token or link.
const address = document.querySelector<HTMLElement>("[data-address]")?.dataset.address;
if (address) {
  const own = new URL(address, location.href);
  const query = new URLSearchParams(own.search || location.search);
  query.delete("done");
  own.search = query.toString();
  history.replaceState(null, "", own);
}

document.querySelector<HTMLElement>("[data-reopen]")?.click();
on<"click", HTMLInputElement>(document, "click", ".secret input", (input) => input.select());
document.querySelectorAll<HTMLFormElement>("form.search").forEach(searchAsTyped);
