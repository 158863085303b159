import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Builds the binary once for the whole run, unless COUNTERSIGN names one. */
export default function build(): (() => void) | undefined {
  if (process.env.COUNTERSIGN) return;
  const folder = mkdtempSync(join(tmpdir(), "countersign-build-"));
  process.env.COUNTERSIGN = join(folder, "countersign");
  const repository = join(import.meta.dirname, "../../..");
  execFileSync("go", ["build", "-o", process.env.COUNTERSIGN, "."], { cwd: repository, stdio: "inherit" });
  return () => rmSync(folder, { recursive: true });
}
