// All that the site adds for the assistant. `npm run build` in web/ bundles it into ../site.
import type { CountersignChatElement } from "../../../web/src/embed/countersign-chat";
import { filter, prices, remove, revenue, route, setFilter, setPlan, shown } from "./admin";

const chat = document.querySelector("countersign-chat") as CountersignChatElement;

const id = { type: "integer", title: "Customer" };
const plan = { type: "string", enum: Object.keys(prices) };
const status = { type: "string", enum: ["active", "trial", "overdue"] };

const labels = (names: Record<string, string>): Record<string, { label: { en: string } }> =>
  Object.fromEntries(Object.entries(names).map(([field, en]) => [field, { label: { en } }]));

function offerCustomers(signal: AbortSignal): void {
  chat.register(
    {
      name: "filter_customers",
      description: "Filter the table, and return the customers that it then shows. With no arguments it shows all.",
      level: "L1",
      parameters: { type: "object", properties: { text: { type: "string" }, plan, status } },
      display: {
        summary: { en: "Filter the customers" },
        fields: labels({ id: "No.", name: "Name", plan: "Plan", status: "Status", seats: "Seats" }),
      },
      examples: [
        { phrase: "show {status} customers", starter: "Show overdue customers" },
        { phrase: "show {plan} customers" },
        { phrase: "show all customers" },
        { phrase: "find {text}" },
      ],
      handler(wanted: Record<string, string>) {
        setFilter(wanted);
        return shown();
      },
    },
    { signal },
  );
  chat.register(
    {
      name: "change_plan",
      description: "Move a customer to another plan.",
      level: "L2",
      parameters: { type: "object", required: ["id", "plan"], properties: { id, plan } },
      display: { summary: { en: "Move customer {id} to the {plan} plan" } },
      examples: [{ phrase: "move customer {id} to {plan}", starter: "Move customer 104 to business" }],
      undo: { tool: "change_plan", arguments: { id: "/arguments/id", plan: "/result/previous" } },
      handler: (args: { id: number; plan: string }) => setPlan(args.id, args.plan),
    },
    { signal },
  );
  chat.register(
    {
      name: "delete_customer",
      description: "Delete a customer for good.",
      level: "L3",
      parameters: { type: "object", required: ["id"], properties: { id } },
      display: { summary: { en: "Delete customer {id}" }, fields: { id: { label: { en: "Customer" } } } },
      examples: [{ phrase: "delete customer {id}", starter: "Delete customer 102" }],
      handler: (args: { id: number }) => remove(args.id),
    },
    { signal },
  );
}

function offerRevenue(signal: AbortSignal): void {
  chat.register(
    {
      name: "read_revenue",
      description: "Read the monthly revenue of each plan.",
      level: "L1",
      display: {
        summary: { en: "Read the revenue" },
        fields: {
          ...labels({ plan: "Plan", customers: "Customers" }),
          revenue: { label: { en: "Revenue" }, currency: "USD" },
        },
      },
      examples: [{ phrase: "revenue by plan", starter: "Revenue by plan" }],
      handler: revenue,
    },
    { signal },
  );
}

// Each route offers its own functions, and takes them away when it is left.
let visit = new AbortController();
function enter(): void {
  visit.abort();
  visit = new AbortController();
  (route() === "revenue" ? offerRevenue : offerCustomers)(visit.signal);
}
addEventListener("hashchange", enter);
enter();

function describe(): void {
  chat.context = { page: route(), filter: filter() };
}
addEventListener("drawn", describe);
describe();

chat.addEventListener("countersign-call", ({ detail }) => {
  document.querySelector("[role=status]")?.replaceChildren(`Last call: ${detail.tool} (${detail.status})`);
});
