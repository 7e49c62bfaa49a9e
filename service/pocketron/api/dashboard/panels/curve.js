// Recent figures over the model's life: the choice of one, its chart, its legend, and a cursor to read it by.

import { html, render } from "../dom.js";
import { count, plural } from "../format.js";
import { card, keys, named, note } from "../parts.js";
import { marks, timeline } from "../timeline.js";
import { chart, sampleAt } from "./curve-chart.js";
import { viewsOf } from "./curve-views.js";

const { button, div, input, label, span, table, tbody, td, th, thead, tr } = html;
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
  const tabs = div({ class: "tabs" });
  const hidden = new Set();
  let chosen = null; // a view's title; without one, the first
  let state = null;
  let history = { points: [], marks: [], changedAt: null };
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
    const views = viewsOf(state);
    const view = views.find(({ title }) => title === chosen) ?? views[0];
    render(tabs, views.map((each) => tab(each, history.points.at(-1), each === view)));
    const change = history.changedAt !== null && keys([["bad", "swatch", `A change was found at sample ${count(history.changedAt)}`]]);
    render(legend, scores(view, point, marked), change, reading(view, history, index, marked));
    // A box that was clicked no longer follows its attribute.
    for (const box of legend.querySelectorAll("input")) box.checked = !hidden.has(box.value);
    if (!point) return render(plot, note("The curve begins with the first sample."));
    if (plot.clientWidth < NARROWEST) return; // hidden; the observer draws it once it has room
    const series = view.series.map(([key]) => key).filter((key) => !hidden.has(key));
    render(plot, chart(history, series, view.formatAxis, marked, plot.clientWidth, plot.clientHeight));
    plot.ariaValueMax = history.points.at(-1).sample;
    plot.ariaValueNow = point.sample;
    plot.ariaValueText = `Sample ${count(point.sample)}: ${view.title} ${headline(view, point)}`;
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
    if (target.checked) hidden.delete(target.value);
    else hidden.add(target.value);
    draw();
  });
  tabs.addEventListener("click", ({ target }) => {
    chosen = target.closest("button")?.value ?? chosen;
    draw();
  });
  new ResizeObserver(draw).observe(plot);

  return {
    element: card("curve", "Recent figures", tabs, plot, legend),
    update(latest, details) {
      state = latest;
      const changedAt = state.verdicts.changed_at;
      history = { ...details.history, marks: marks(timeline(details), state), changedAt };
      draw();
    },
  };
}

const headline = ({ series: [[key]], format }, point) => format(point?.[key]);

function tab(view, now, isChosen) {
  return button(
    { value: view.title, "aria-pressed": String(isChosen) },
    span(view.title),
    span({ class: "figure" }, headline(view, now)),
    span({ class: "note" }, view.aside ?? `baseline ${view.format(now && view.baseline)}`),
  );
}

function scores({ series, format }, point, marked) {
  const row = ([key, title, lifetime]) =>
    tr(
      { class: key },
      th(
        { scope: "row" },
        label(input({ type: "checkbox", value: key }), span({ class: "swatch" }), title),
        key === point?.use && span({ class: "tag" }, "in use"),
      ),
      td(format(point?.[key])),
      td({ class: "muted" }, format(lifetime)),
    );
  const heads = [marked ? "Then" : "Now", "Lifetime"].map((title) => th({ scope: "col" }, title));
  return table(thead(tr(td(), heads)), tbody(series.map(row)));
}

function reading({ meaning }, { points, marks }, index, marked) {
  if (!marked) {
    return note(
      meaning,
      " Bars count drift events, which noise causes too.",
      " ● is a checkpoint, and ◆ a change.",
    );
  }
  const before = points[index - 1] ?? { sample: 0, drifts: 0 };
  const events = plural(marked.drifts - before.drifts, "drift event");
  // A mark is wider than the gap between two points.
  const near = marks.filter(({ sample }) => Math.abs(sample - marked.sample) <= points.at(-1).sample / 100);
  return note(
    `At sample ${count(marked.sample)}, with ${events} since ${count(before.sample)}.`,
    near.map(({ sample, words }) => [` At ${count(sample)}: `, named(words), "."]),
  );
}
