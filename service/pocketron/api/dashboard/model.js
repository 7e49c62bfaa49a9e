// One model: fetches what there is to know, and hands it to the panels.
//
// A panel is `{ element, update(state, details) }`.

import { get, toJson } from "./api.js";
import { getDetails } from "./details.js";
import { html, render } from "./dom.js";
import { compact, plural, served } from "./format.js";
import { listAddress } from "./list.js";
import { challengerPanel } from "./panels/challenger.js";
import { changes, checkpointsPanel } from "./panels/checkpoints.js";
import { choices } from "./panels/choices.js";
import { confusion } from "./panels/confusion.js";
import { counters } from "./panels/counters.js";
import { curvePanel } from "./panels/curve.js";
import { entitiesPanel } from "./panels/entities.js";
import { fields, MOST_FIELDS } from "./panels/fields.js";
import { sources, warnings } from "./panels/input.js";
import { labelsPanel } from "./panels/labels.js";
import { pendingPanel } from "./panels/late-labels.js";
import { members } from "./panels/members.js";
import { plane } from "./panels/plane.js";
import { coverage, reviewPanel } from "./panels/review.js";
import { strongest } from "./panels/strongest.js";
import { thresholdPanel } from "./panels/threshold.js";
import { trialPanel } from "./panels/trial.js";
import { verdictsPanel } from "./panels/verdicts.js";
import { rateMeter } from "./rate.js";

const { a, b, div, h1, header, p } = html;
const IDLE_MS = 4000;

export function modelView(name) {
  const [summary, measureRate] = [p({ class: "muted" }), rateMeter()];
  // A refresh that fails here is reported by the next regular one.
  const changed = () => refresh(true).catch(() => {});
  const panels = div({ class: "panels" });
  const review = a({ class: "onward", href: `#model=${name}&review` }, "Review");
  const element = div(
    { class: "view", tabindex: -1 },
    header({ class: "title" }, a({ href: listAddress() }, "Models"), h1(name), summary, review),
    panels,
  );
  let rows = [];
  let drawn = { askedAt: -Infinity };

  async function refresh(isForced = false) {
    const askedAt = performance.now();
    const state = await get(name, "", { fields: MOST_FIELDS + 1 });
    render(summary, describe(state, measureRate(state.counters.samples)));
    // An idle model mostly costs one small request. Checkpoints and ids are not in its state.
    const version = toJson([state, innerWidth]);
    if (!isForced && version === drawn.version && askedAt < drawn.askedAt + IDLE_MS) return state;
    const details = await getDetails(name, state, drawn.details);
    if (askedAt < drawn.askedAt) return state;
    // Nothing that was tried on a model carries over to another of the same name.
    if (!rows.length || details.history.generation !== drawn.details.history.generation) {
      element.querySelector("dialog")?.close();
      rows = panelRows(name, changed);
      panels.replaceChildren(...rows.map((row) => div(row.map((panel) => panel.element))));
    }
    for (const panel of rows.flat()) panel.update(state, details);
    drawn = { askedAt, version, details };
    return state;
  }

  return { title: name, element, refresh, admit: (key) => get(name, "", { fields: 0 }, key) };
}

const panelRows = (name, changed) => [
  [verdictsPanel(name, changed)],
  [drawnBy(warnings), drawnBy(coverage)],
  [drawnBy(choices)],
  [curvePanel()],
  [thresholdPanel(name, changed), challengerPanel(name, changed)],
  [drawnBy(members), drawnBy(plane)],
  [drawnBy(counters), drawnBy(confusion)],
  [labelsPanel(name, changed)],
  [drawnBy(strongest)],
  [trialPanel(name), drawnBy(fields)],
  [checkpointsPanel(name, changed), drawnBy(changes)],
  [pendingPanel(name, changed), reviewPanel(name, changed)],
  [entitiesPanel(name, changed), drawnBy(sources)],
];

/** A panel with nothing to press, from the function that draws it. */
function drawnBy(draw) {
  const element = div({ class: "contents" });
  return { element, update: (state, details) => render(element, draw(state, details)) };
}

function describe({ counters, use }, rate) {
  const flow = rate === 0 ? ", none arriving now" : rate && `, ${compact(rate)} a second`;
  return [plural(counters.samples, "sample"), flow, ". Serving the ", b(served(use)), "."];
}
