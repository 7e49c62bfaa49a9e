// Draws shares against the threshold, on log odds so that small probabilities have room.

import { svg } from "../dom.js";
import { exact, roundPercent } from "../format.js";
import { gridLines, scale, ticks } from "./axis.js";

const { g, line, path, text } = svg;
const [LEFT, RIGHT, TOP, BELOW] = [46, 16, 8, 24]; // margins, in pixels
const MARKS = [0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999];
const logit = (probability) => Math.log(probability / (1 - probability));

/** From where nearly all is flagged to where nothing is, and at least from 0.1 to 0.9. */
function span(rows) {
  const [first, last] = [rows.findLast(({ flagged }) => flagged > 0.9), rows.at(-1)];
  return [
    logit(Math.max(Math.min(first.threshold, 0.1), MARKS[0])),
    logit(Math.min(Math.max(last.threshold, 0.9), MARKS.at(-1))),
  ];
}

/** Rounded to two digits of its distance from 0 or 1. */
export function thresholdAt(rows, pixel, width) {
  const odds = scale([LEFT, width - RIGHT], span(rows))(pixel);
  const smaller = Number((1 / (1 + Math.exp(Math.abs(odds)))).toPrecision(2));
  return odds < 0 ? smaller : Number((1 - smaller).toFixed(8));
}

export function chart(rows, series, wanted, inForce, width, height) {
  const [[low, high], bottom] = [span(rows), height - BELOW];
  const across = scale([low, high], [LEFT, width - RIGHT]);
  const x = (threshold) => across(Math.min(Math.max(logit(threshold), low), high));
  const y = scale([0, 1], [bottom, TOP]);

  const curve = (key) => {
    const known = rows.filter((row) => row[key] !== null);
    const corners = known.map((row) => `${x(row.threshold)},${y(row[key])}`);
    return corners.length > 0 && path({ class: `line ${key}`, d: `M${corners.join(" ")}` });
  };
  const upright = (kind, threshold) =>
    threshold !== null && line({ class: kind, x1: x(threshold), x2: x(threshold), y1: TOP, y2: bottom });
  const marks = MARKS.filter((mark) => logit(mark) > low - 1e-6 && logit(mark) < high + 1e-6);
  const label = (mark) => text({ x: x(mark), y: height - 8, "text-anchor": "middle" }, exact(mark));
  const isCrowded = x(0.5) - x(0.1) < 40;

  return svg.svg(
    { width, height, "aria-hidden": "true" },
    gridLines(ticks([0, 1], 0.25), roundPercent, y, LEFT, width - RIGHT),
    g(marks.filter((_, index) => !isCrowded || index % 2 === 0).map(label)),
    g(series.map(curve)),
    upright("in-force", inForce),
    upright("cursor", wanted),
  );
}
