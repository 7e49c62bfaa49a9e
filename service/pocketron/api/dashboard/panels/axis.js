// What charts need to place values and to mark their axes.

/** The straight map that takes `[low, high]` to `[start, end]`. */
export const scale = ([low, high], [start, end]) => (value) =>
  start + ((value - low) / (high - low || 1)) * (end - start);

/** The smallest of 1, 2, 5, 10, 20 and so on that cuts `span` into at most `most` steps. */
export function roundStep(span, most) {
  const unit = 10 ** Math.floor(Math.log10(span / most));
  return unit * [1, 2, 5, 10].find((multiple) => unit * multiple * most >= span * 0.999);
}

/** The multiples of `step` from `low` to `high`. */
export function ticks([low, high], step) {
  const [first, last] = [Math.ceil(low / step - 1e-6), Math.floor(high / step + 1e-6)];
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}
