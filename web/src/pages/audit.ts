// The audit pages are plain forms and links. This only tidies the search's address and tells it the time zone.
import "../card/value.css";
import "../audit/audit.css";

const filters = document.querySelector<HTMLFormElement>(".audit-filters");

filters?.addEventListener("formdata", ({ formData }: FormDataEvent) => {
  for (const [name, value] of [...formData]) {
    if (value === "") formData.delete(name);
  }
  const day = formData.get("from") ?? formData.get("to");
  if (day) formData.set("offset", String(-new Date(`${day}T00:00`).getTimezoneOffset()));
});
