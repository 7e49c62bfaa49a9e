// What charts need to place values and to mark their axes.

import { svg } from "../dom.js";

const { g, line, text } = svg;

/** The straight map that takes `[low, high]` to `[start, end]`. */
export const scale = ([low, high], [start, end]) => (value) =>
  start + ((value - low) / (high - low || 1)) * (end - start);

/** The smallest of 1, 2, 5, 10, 20 and so on that cuts `span` into at most `most` steps. */
export function roundStep(span, most) {
  const unit = 10 ** Math.floor(Math.log10(span / most));
  return unit * [1, 2, 5, 10].find((multiple) => unit * multiple * most >= span * 0.999);
}

export const sideLabel = (words, left, y) => text({ x: left - 8, y, "text-anchor": "end" }, words);

/** A level line for each value, with its label on the left. */
export function gridLines(values, format, y, left, right) {
  const level = (value) => [
    line({ class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
    sideLabel(format(value), left, y(value)),
  ];
  return g(values.map(level));
}

/** The multiples of `step` from `low` to `high`. */
export function ticks([low, high], step) {
  const [first, last] = [Math.ceil(low / step - 1e-6), Math.floor(high / step + 1e-6)];
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}
