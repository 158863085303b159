// Numbers stay text from the keyboard to the tool: a JavaScript number would change their digits.

const typedNumber = /^([-+]?)(\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d*))?(e[-+]?\d+)?$/i;

/** Reads a number as people type it ("1,250.5", ".5", full-width digits) and writes it as JSON does. */
export function readNumber(typed: string): string | undefined {
  const match = typedNumber.exec(typed.normalize("NFKC").replace("。", ".").trim());
  if (!match) return undefined;
  const [, sign, whole = "", fraction = "", exponent = ""] = match;
  return whole || fraction ? join(sign === "-", whole.replaceAll(",", ""), fraction) + exponent : undefined;
}

/** Multiplies a plain decimal by ten to the power of places. One with an exponent is refused. */
export function shift(decimal: string, places: number): string | undefined {
  if (places === 0) return decimal;
  const match = /^(-?)(\d+)(?:\.(\d+))?$/.exec(decimal);
  if (!match) return undefined;
  const [, sign, whole = "", fraction = ""] = match;
  const zeros = "0".repeat(Math.abs(places));
  const digits = zeros + whole + fraction + zeros;
  const point = zeros.length + whole.length + places;
  return join(sign === "-", digits.slice(0, point), digits.slice(point).replace(/0+$/, ""));
}

function join(negative: boolean, whole: string, fraction: string): string {
  return (negative ? "-" : "") + (whole.replace(/^0+/, "") || "0") + (fraction && `.${fraction}`);
}
