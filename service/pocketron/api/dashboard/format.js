// Numbers, times and names as people read them. A number that is not known is a dash.

function formatter(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value === null || value === undefined ? "–" : format(value).replace("-", "−"));
}

const decimals = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });
const plain = formatter({ maximumSignificantDigits: 3 });
const scientific = formatter({ maximumSignificantDigits: 3, notation: "scientific" });

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const exact = formatter({ maximumSignificantDigits: 12 });
export const area = formatter(decimals(3));
export const loss = formatter({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
export const weight = formatter({ ...decimals(2), signDisplay: "exceptZero" });
export const percent = formatter({ style: "percent", ...decimals(1) });
export const signedPercent = formatter({ style: "percent", signDisplay: "exceptZero" });
export const roundPercent = formatter({ style: "percent", maximumFractionDigits: 1 });

export function number(value) {
  const size = Math.abs(value);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? scientific(value).toLowerCase() : plain(value);
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  return `${plain(size / 1024 ** power)} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** What `use` names, after "the". */
export const served = (use) => ({ linear: "linear mix", blend: "blend" })[use] ?? `${use} weights`;

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const sentence = (words) => `${words.replace(/^./, (first) => first.toUpperCase())}.`;

export function duration(seconds) {
  if (seconds === null || seconds === undefined) return "–";
  const units = Object.entries({ day: 86_400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return plural(Math.round(seconds / size), unit);
}

export const { format: moment } = new Intl.DateTimeFormat("en", {
  dateStyle: "medium",
  timeStyle: "medium",
  hourCycle: "h23",
});

const { compare } = new Intl.Collator("en", { numeric: true });

/** As in a dictionary, with "m2" before "m10". Only equal names tie. */
export const byName = (one, other) => compare(one, other) || (one > other) - (one < other);
