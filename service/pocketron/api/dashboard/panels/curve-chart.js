// Draws a history: a line for each series, and under them the weights in use, drift and changes.

import { svg } from "../dom.js";
import { compact } from "../format.js";
import { gridLines, roundStep, scale, sideLabel, ticks } from "./axis.js";

const { circle, g, line, path, polyline, rect, text } = svg;
const [LEFT, RIGHT, TOP, BELOW] = [62, 8, 8, 116]; // margins, in pixels
const STRIP = 16;

export const sampleAt = ({ points }, pixel, width) =>
  scale([LEFT, width - RIGHT], [0, points.at(-1).sample])(pixel);

export function chart({ points, marks, changedAt }, series, format, marked, width, height) {
  const [life, bottom] = [points.at(-1).sample, height - BELOW];
  const { range, step } = valueAxis(points, series);
  const x = scale([0, life], [LEFT, width - RIGHT]);
  const y = scale(range, [bottom, TOP]);
  const sampleStep = Math.max(1, roundStep(life, Math.max(width / 80, 2)));

  const sampleLabel = (sample) => {
    const anchor = sample === 0 ? "start" : x(sample) > width - 20 ? "end" : "middle";
    const words = sample === 0 ? "Sample 0" : compact(sample);
    return text({ x: x(sample), y: height - 8, "text-anchor": anchor }, words);
  };
  const curve = (key) => {
    const known = points.filter((point) => point[key] !== null);
    const corners = known.map((point) => `${x(point.sample)},${y(point[key])}`);
    return polyline({ class: `line ${key}`, points: corners.join(" ") });
  };
  const dots = (point) =>
    series
      .filter((key) => point[key] !== null && point[key] >= range[0] && point[key] <= range[1])
      .map((key) => circle({ class: `dot ${key}`, cx: x(point.sample), cy: y(point[key]), r: 3.5 }));
  const cursor = ({ sample }) =>
    line({ class: "cursor", x1: x(sample), x2: x(sample), y1: TOP, y2: height - 22 });

  return svg.svg(
    { width, height, "aria-hidden": "true" },
    gridLines(ticks(range, step), format, y, LEFT, x(life)),
    g(ticks([0, life], sampleStep).map(sampleLabel)),
    svg.svg({ width, height: bottom + 1 }, series.map(curve).reverse()), // which clips them
    g({ transform: `translate(0 ${bottom + 14})` }, useStrip(points, x)),
    g({ transform: `translate(0 ${bottom + 40})` }, driftStrip(points, x)),
    g({ transform: `translate(0 ${bottom + 72})` }, markStrip(marks, x, life)),
    changedAt !== null && line({ class: "changed", x1: x(changedAt), x2: x(changedAt), y1: TOP, y2: bottom }),
    marked && cursor(marked),
    dots(marked || points.at(-1)).reverse(),
  );
}

/** Leaves out the wild first guesses, which would flatten all that follows. */
function valueAxis(points, series) {
  const settled = points.slice(Math.floor(points.length / 50));
  const known = settled.flatMap((point) => series.flatMap((key) => point[key] ?? []));
  const high = known.length ? Math.max(...known, 0.02) : 1;
  const low = known.length ? Math.min(...known, high - 0.02) : 0;
  const step = roundStep(high - low, 6);
  return { range: [Math.floor(low / step) * step, Math.ceil(high / step - 1e-6) * step], step };
}

function markStrip(marks, x, life) {
  const middle = STRIP / 2;
  const mark = ({ sample, kind }) =>
    kind === "change"
      ? path({ class: kind, d: `M${x(sample)} ${middle - 14} l5 5 -5 5 -5 -5z` })
      : circle({ class: kind, cx: x(sample), cy: middle, r: kind === "checkpoint" ? 4.5 : 2.5 });
  return [
    sideLabel("Changes", LEFT, middle),
    line({ class: "grid", x1: LEFT, x2: x(life), y1: middle, y2: middle }),
    marks.map(mark),
  ];
}

function useStrip(points, x) {
  const ends = points.filter((point, index) => point.use !== points[index + 1]?.use);
  const stretch = ({ use, sample }, index) => {
    const [left, right] = [x(ends[index - 1]?.sample ?? 0), x(sample)];
    return g(
      { class: `stretch ${use}` },
      rect({ x: left, width: right - left, height: STRIP }),
      right - left > 56 && text({ x: left + 6, y: STRIP / 2 }, use),
    );
  };
  return [sideLabel("In use", LEFT, STRIP / 2), ends.map(stretch)];
}

function driftStrip(points, x) {
  const counts = points.map(({ drifts }, index) => drifts - (points[index - 1]?.drifts ?? 0));
  const tallness = scale([0, Math.max(...counts, 2)], [3, STRIP]);
  const bar = (amount, index) => {
    const [at, height] = [x(points[index].sample), tallness(amount)];
    return amount > 0 && rect({ class: "event", x: at - 2, y: STRIP - height, width: 2, height });
  };
  return [
    sideLabel("Drift", LEFT, STRIP / 2),
    line({ class: "grid", x1: LEFT, x2: x(points.at(-1).sample), y1: STRIP, y2: STRIP }),
    counts.map(bar),
  ];
}
