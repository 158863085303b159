import { expect, test } from "@playwright/test";
import { readNumber, shift } from "../src/card/decimal";

/** The value of a plain decimal times ten to the fortieth, exactly. */
function scaled(decimal: string): bigint {
  const [whole, fraction = ""] = decimal.split(".");
  return BigInt(whole + fraction.padEnd(40, "0"));
}

test("whatever is typed is refused or read as the same number", () => {
  let seed = 1;
  const pick = (count: number): number => {
    seed = (seed * 48271) % 2147483647;
    return seed % count;
  };
  const keys = "0000123456789999..,-+ ５。e";
  let read = 0;
  for (let run = 0; run < 50_000; run++) {
    const typed = Array.from({ length: 1 + pick(22) }, () => keys[pick(keys.length)]).join("");
    const number = readNumber(typed);
    if (number === undefined) continue;
    read++;
    const plain = typed.replaceAll("５", "5").replaceAll("。", ".").replace(/[, ]/g, "");
    if (JSON.parse(number) !== Number(plain)) throw new Error(`${typed} was read as ${number}`);
    if (number.includes("e")) continue;
    const minor = shift(number, 2) ?? "";
    if (scaled(number) !== scaled(plain) || scaled(minor) !== 100n * scaled(number)) {
      throw new Error(`${typed} was read as ${number}, or ${minor} in minor units`);
    }
  }
  expect(read).toBeGreaterThan(5000);
});
