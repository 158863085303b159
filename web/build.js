// Builds each src/pages/NAME.ts into ../static/NAME.js and NAME.css. Name pages to build only those.
import { copyFileSync, readdirSync } from "node:fs";
import { build } from "esbuild";

const asked = process.argv.slice(2).map((name) => `${name}.ts`);
const pages = asked.length > 0 ? asked : readdirSync("src/pages").filter((name) => name.endsWith(".ts"));

copyFileSync("src/ui/icon.svg", "../static/icon.svg");
const builds = await Promise.allSettled(
  pages.map((page) =>
    build({
      entryPoints: [`src/pages/${page}`],
      outdir: "../static",
      bundle: true,
      minify: true,
      format: page === "element.ts" ? "iife" : "esm", // other sites load that one as a classic script
      charset: "utf8",
      target: ["chrome123", "firefox125", "safari17.5"],
    }),
  ),
);
process.exitCode = builds.some(({ status }) => status === "rejected") ? 1 : 0;
