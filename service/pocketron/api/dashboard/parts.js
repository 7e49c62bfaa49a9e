// Small pieces that several views share.

import { html } from "./dom.js";
import { signed } from "./format.js";

const { bdi, div, h2, li, p, section, span, ul } = html;

/** A user's label, field or feature, isolated so that right-to-left text reorders nothing else. */
export const named = (name) => bdi({ title: String(name) }, String(name));

export const note = (...content) => p({ class: "note" }, content);

export const card = (kind, title, ...content) =>
  section({ class: `card ${kind}`, "aria-label": title }, h2(title), content);

/** A box that scrolls when its content is too large, by keyboard too. */
export const scroller = (title, ...content) =>
  div({ class: "scroller", role: "group", "aria-label": title, tabindex: 0 }, content);

/** A bar for each `[name, value]`, where one of size `longest` fills its row. */
export function bars(entries, longest, format = signed) {
  const bar = ([name, value]) =>
    li(
      { class: value < 0 ? "against" : "for", style: `--share: ${Math.abs(value) / (longest || 1)}` },
      named(name),
      span({ class: "figure" }, format(value)),
    );
  return ul({ class: "bars" }, entries.map(bar));
}

export const largest = (entries) => Math.max(...entries.map(([, value]) => Math.abs(value)));
