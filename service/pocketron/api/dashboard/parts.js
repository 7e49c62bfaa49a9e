// Small pieces that several views share.

import { html } from "./dom.js";
import { signed } from "./format.js";

const { bdi, dd, div, dl, dt, h2, li, p, section, span, table, tbody, td, th, thead, tr, ul } = html;

/** A user's label, field or feature, isolated so that right-to-left text reorders nothing else. */
export const named = (name) => bdi(String(name));

export const note = (...content) => p({ class: "note" }, content);

export const card = (kind, title, ...content) =>
  section({ class: `card ${kind}`, "aria-label": title, tabindex: -1 }, h2(title), content);

/** A box that scrolls when its content is too large, by keyboard too. */
export const scroller = (title, ...content) =>
  div({ class: "scroller", role: "group", "aria-label": title, tabindex: 0 }, content);

/** A table whose rows each begin with their heading. */
export function dataTable(titles, rows) {
  const row = ([heading, ...cells]) => tr(th({ scope: "row" }, heading), cells.map((cell) => td(cell)));
  const head = tr(titles.map((title) => (title ? th({ scope: "col" }, title) : td())));
  return table({ class: "data" }, thead(head), tbody(rows.map(row)));
}

/** A large figure for each `[title, figure, meaning]`. */
export function figures(entries) {
  const entry = ([title, figure, meaning]) =>
    div(dt(title), dd({ class: "figure" }, figure), dd({ class: "note" }, meaning));
  return dl({ class: "figures" }, entries.map(entry));
}

/** A chart's legend, from each `[class of its tone, class of its mark, words]`. */
export function keys(entries) {
  const key = ([tone, mark, words]) => li({ class: tone }, span({ class: mark }), words);
  return ul({ class: "keys" }, entries.map(key));
}

/** A bar for each `[name, value, aside]`, where one of size `longest` fills its row. */
export function bars(entries, longest, format = signed) {
  const bar = ([name, value, aside]) =>
    li(
      { class: value < 0 ? "against" : "for", style: `--share: ${Math.abs(value) / (longest || 1)}` },
      named(name),
      span({ class: "figure" }, format(value)),
      aside && span({ class: "figure muted" }, aside),
    );
  return ul({ class: "bars" }, entries.map(bar));
}

export const largest = (entries) => Math.max(...entries.map(([, value]) => Math.abs(value)));
