// Numbers as people read them. One that is not known is a dash.

function formatter(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value === null || value === undefined ? "–" : format(value).replace("-", "−"));
}

const tenths = { minimumFractionDigits: 1, maximumFractionDigits: 1 };
const plain = formatter({ maximumSignificantDigits: 3 });
const scientific = formatter({ maximumSignificantDigits: 3, notation: "scientific" });

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const exact = formatter({ maximumSignificantDigits: 12 });
export const percent = formatter({ style: "percent", ...tenths });
export const roundPercent = formatter({ style: "percent", maximumFractionDigits: 1 });

export function number(value) {
  const size = Math.abs(value);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? scientific(value).toLowerCase() : plain(value);
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);

/** The size of a difference between two shares, in percentage points. */
export const points = (difference) => `${Math.abs(100 * difference).toFixed(1)} points`;

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const times = (amount) => ({ 1: "once", 2: "twice" })[amount] ?? `${count(amount)} times`;
