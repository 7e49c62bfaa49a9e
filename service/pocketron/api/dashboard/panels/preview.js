// What a promotion or a rollback would change, from the state before it and the state after.

import { toJson } from "../api.js";
import { html } from "../dom.js";
import { count } from "../format.js";
import { dataTable, named } from "../parts.js";

const { p, span } = html;

/** Each setting that differs, as `[name, one value, the other]`. Fields count one by one. */
export function differences(one, other) {
  const [these, those] = [one, other].map(flattened);
  return [...new Set([...these.keys(), ...those.keys()])]
    .map((key) => [key, these.get(key) ?? "none", those.get(key) ?? "none"])
    .filter(([, before, after]) => before !== after)
    .map((row) => row.map(named));
}

function flattened({ fields, ...rest }) {
  const kinds = Object.entries(fields ?? {}).map(([field, kind]) => [`field ${field}`, kind]);
  const words = (value) => (typeof value === "string" ? value : value === null ? null : toJson(value));
  return new Map([...Object.entries(rest), ...kinds].map(([key, value]) => [key, words(value)]));
}

export function preview(now, then) {
  const settings = differences(now.config, then.config);
  const both = (title, show) => [title, show(now), show(then)];
  const verdict = ({ verdicts: { quality, trouble } }) => {
    const { tone, answer } = trouble.tone === "bad" ? trouble : quality;
    return span({ class: `toned ${tone}` }, answer);
  };
  const labels = ({ labels }) => labels.join(", ") || "none";
  const rows = [
    both("Samples", ({ counters }) => count(counters.samples)),
    both("Verdict", verdict),
    ...(labels(now) === labels(then) ? [] : [both("Labels", (state) => named(labels(state)))]),
    ...settings,
  ];
  return [dataTable(["", "Now", "After"], rows), !settings.length && p("No setting changes.")];
}
