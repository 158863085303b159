// The site as it would be with no assistant. A real one would call its backend; this one's data is the tab's.

type Customer = { id: number; name: string; plan: string; status: string; seats: number };

/** Dollars for one seat and month. */
export const prices: Record<string, number> = { free: 0, team: 12, business: 30 };

let customers: Customer[] = JSON.parse(sessionStorage.getItem("customers") ?? "null") ?? [
  { id: 101, name: "Alder Books", plan: "team", status: "active", seats: 14 },
  { id: 102, name: "Bluefin Freight", plan: "business", status: "overdue", seats: 62 },
  { id: 103, name: "Cedar Clinic", plan: "free", status: "trial", seats: 3 },
  { id: 104, name: "Dune Coffee", plan: "team", status: "overdue", seats: 9 },
  { id: 105, name: "Ember Studio", plan: "free", status: "active", seats: 2 },
  { id: 106, name: "Fjord Energy", plan: "business", status: "active", seats: 120 },
  { id: 107, name: "Ginkgo Tea", plan: "team", status: "trial", seats: 6 },
  { id: 108, name: "Heron Legal", plan: "business", status: "active", seats: 31 },
];

const form = document.querySelector("form") as HTMLFormElement;

export const route = (): string => (location.hash === "#revenue" ? "revenue" : "customers");

export const filter = () => Object.fromEntries(new FormData(form)) as Record<string, string>;

export function setFilter(wanted: Record<string, string>): void {
  for (const name of Object.keys(filter())) form[name].value = wanted[name] ?? "";
  draw();
}

export function shown(): Customer[] {
  const { text = "", plan, status } = filter();
  return customers.filter(
    (c) =>
      c.name.toLowerCase().includes(text.toLowerCase()) &&
      (!plan || c.plan === plan) &&
      (!status || c.status === status),
  );
}

export function revenue(): { plan: string; customers: number; revenue: number }[] {
  return Object.entries(prices).map(([plan, price]) => {
    const paying = customers.filter((c) => c.plan === plan && c.status !== "trial");
    return { plan, customers: paying.length, revenue: paying.reduce((sum, c) => sum + c.seats * price, 0) };
  });
}

function customer(id: number): Customer {
  const found = customers.find((c) => c.id === id);
  if (!found) throw new Error(`There is no customer ${id}.`);
  return found;
}

export function setPlan(id: number, plan: string): { name: string; previous: string; plan: string } {
  const { name, plan: previous } = customer(id);
  customer(id).plan = plan;
  draw(id);
  return { name, previous, plan };
}

export function remove(id: number): { deleted: string } {
  const { name } = customer(id);
  customers = customers.filter((c) => c.id !== id);
  draw();
  return { deleted: name };
}

function row(record: Record<string, string | number>): HTMLTableRowElement {
  const tr = document.createElement("tr");
  for (const [column, value] of Object.entries(record)) {
    const span = Object.assign(document.createElement("span"), { className: column, textContent: String(value) });
    span.dataset.value = String(value);
    tr.insertCell().append(span);
  }
  return tr;
}

/** Draws the page, pointing out the customer that has changed. */
function draw(changed?: number): void {
  sessionStorage.setItem("customers", JSON.stringify(customers));
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== route();
  for (const link of document.querySelectorAll("a")) link.ariaCurrent = link.hash === `#${route()}` ? "page" : null;
  const rows = shown().map((c) => Object.assign(row(c), { className: c.id === changed ? "changed" : "" }));
  document.querySelector("#customers tbody")?.replaceChildren(...rows);
  const totals = revenue().map((total) => row({ ...total, revenue: `$${total.revenue.toLocaleString("en")}` }));
  document.querySelector("#revenue tbody")?.replaceChildren(...totals);
  dispatchEvent(new Event("drawn"));
}

form.addEventListener("input", () => draw());
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => draw());
draw();
