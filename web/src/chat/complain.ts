import { toast } from "../ui/toast";

/** Shows why something failed. A request that was given up is no failure. */
export function complain(error: Error): void {
  if (error.name !== "AbortError") toast(error.message, "danger");
}
