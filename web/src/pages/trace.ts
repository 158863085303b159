// Fetches a round's request when its row is first opened.
import "../trace/trace.css";
import { find, parse } from "../ui/dom";
import { request } from "../ui/request";

async function load(round: HTMLDetailsElement): Promise<void> {
  const route = round.dataset.round;
  if (!round.open || !route) return;
  delete round.dataset.round;
  const place = find("[data-exchange]", round);
  try {
    place.replaceChildren(parse(await (await request(route)).text()));
  } catch (error) {
    round.dataset.round = route; // opening it again tries again
    place.replaceChildren(
      Object.assign(document.createElement("p"), {
        className: "problem",
        role: "alert",
        textContent: (error as Error).message,
      }),
    );
  }
}

for (const round of document.querySelectorAll<HTMLDetailsElement>("[data-round]")) {
  round.addEventListener("toggle", () => load(round));
  void load(round);
}
