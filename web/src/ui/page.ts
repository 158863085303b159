// What the server tells every page: its base path, its strings and its clock.

const root = document.documentElement;
const strings: Record<string, string> = JSON.parse(document.getElementById("strings")?.textContent ?? "{}");
const [loaded] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
const skew = Number(root.dataset.now) - (performance.timeOrigin + (loaded?.responseStart ?? 0));

/** Puts a route, such as "/inbox", under the base path. */
export function url(route: string): string {
  return (root.dataset.base ?? "") + route;
}

/** Translates a key of the form AREA.js.NAME, filling blanks written {{.Name}}. */
export function t(key: string, blanks: Record<string, string | number> = {}): string {
  return (strings[key] ?? key).replace(/\{\{\.(\w+)\}\}/g, (_, name: string) => String(blanks[name] ?? ""));
}

/** The time by the server's clock, which is the one that deadlines go by. */
export function serverNow(): number {
  return Date.now() + skew;
}

/** A random id. Unlike crypto.randomUUID, it needs no secure context. */
export function newID(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("");
}
