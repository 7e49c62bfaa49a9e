// Recent accuracy over the model's life: the chart, its legend, and a cursor to read it by.

import { html, render } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { card, note } from "../parts.js";
import { chart, sampleAt } from "./curve-chart.js";

const { div, input, label, span, table, tbody, td, th, thead, tr } = html;
const SERIES = {
  served: "Served",
  current: "Current",
  pocket: "Pocket",
  average: "Average",
  previous: "Previous label",
  commonest: "Commonest label",
};
const NARROWEST = 100; // pixels
const KEY_STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

export function curvePanel() {
  const plot = div({ class: "plot", role: "slider", tabindex: 0, "aria-label": "Sample to read" });
  const legend = div({ class: "legend" });
  const shown = new Set(Object.keys(SERIES));
  let state = null;
  let history = { points: [], drift: [] };
  let cursor = null; // a sample; without one, the legend reads the present

  function indexAtCursor() {
    const distances = history.points.map(({ sample }) => Math.abs(sample - cursor));
    return cursor === null ? distances.length - 1 : distances.indexOf(Math.min(...distances));
  }

  function draw() {
    if (!state) return;
    const index = indexAtCursor();
    const point = history.points[index];
    const marked = cursor !== null && point;
    render(legend, scores(state, point, marked), reading(history.points, index, marked));
    if (!point) return render(plot, note("The curve begins with the first sample."));
    if (plot.clientWidth < NARROWEST) return; // hidden; the observer draws it once it has room
    const series = Object.keys(SERIES).filter((key) => shown.has(key));
    render(plot, chart(history, series, marked, plot.clientWidth, plot.clientHeight));
    plot.ariaValueMax = history.points.at(-1).sample;
    plot.ariaValueNow = point.sample;
    plot.ariaValueText = `Sample ${count(point.sample)}: ${percent(point.served)} served right`;
  }

  function moveCursor(sample) {
    cursor = sample;
    draw();
  }

  function followPointer({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    if (history.points.length) moveCursor(sampleAt(history, clientX - left, width));
  }

  plot.addEventListener("pointerdown", followPointer);
  plot.addEventListener("pointermove", followPointer);
  plot.addEventListener("mouseleave", () => moveCursor(null));
  plot.addEventListener("blur", () => moveCursor(null));
  plot.addEventListener("keydown", (event) => {
    if (!(event.key in KEY_STEPS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const index = Math.max(indexAtCursor() + KEY_STEPS[event.key], 0);
    moveCursor(history.points[index]?.sample ?? null);
  });
  legend.addEventListener("change", ({ target }) => {
    if (target.checked) shown.add(target.value);
    else shown.delete(target.value);
    draw();
  });
  new ResizeObserver(draw).observe(plot);

  return {
    element: card("curve", "Recent accuracy", plot, legend),
    update(...latest) {
      [state, history] = latest;
      draw();
    },
  };
}

function scores({ metrics, use }, point, marked) {
  const row = ([key, title]) =>
    tr(
      { class: key },
      th(
        { scope: "row" },
        label(input({ type: "checkbox", value: key, checked: true }), span({ class: "swatch" }), title),
        key === (point?.use ?? use) && span({ class: "tag" }, "in use"),
      ),
      td(percent(point?.[key])),
      td({ class: "muted" }, percent((metrics[key] ?? metrics.baselines[key]).accuracy)),
    );
  const heads = [marked ? "Then" : "Now", "Lifetime"].map((title) => th({ scope: "col" }, title));
  return table(thead(tr(td(), heads)), tbody(Object.entries(SERIES).map(row)));
}

function reading(points, index, marked) {
  if (!marked) {
    return note(
      "Each sample is predicted before it is learned; recent means about the last 500. ",
      "Bars count drift events, and ▲ marks the average's latest restarts.",
    );
  }
  const before = points[index - 1] ?? { sample: 0, drifts: 0 };
  const events = plural(marked.drifts - before.drifts, "drift event");
  return note(`At sample ${count(marked.sample)}, with ${events} since ${count(before.sample)}.`);
}
