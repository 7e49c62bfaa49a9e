// The list of models, a page at a time.

import { getModels } from "./api.js";
import { html, render } from "./dom.js";
import { compact, count, percent } from "./format.js";
import { rateMeter } from "./rate.js";
import { standing } from "./verdicts.js";
import { welcome } from "./welcome.js";

const { a, div, h1, nav, span, table, tbody, td, th, thead, tr } = html;
const PAGE = 50;
const COLUMNS = ["Model", "Samples", "Per second", "Recent accuracy", "Against the baselines"];

export function listView(after) {
  const [list, greeting] = [div(), div()];
  const meters = new Map();

  function rateOf({ name, samples }) {
    if (!meters.has(name)) meters.set(name, rateMeter());
    return meters.get(name)(samples);
  }

  async function refresh() {
    const { models } = await getModels({ after, limit: PAGE + 1 });
    const isEmpty = !models.length && !after;
    const rows = models.slice(0, PAGE).map((model) => row(model, rateOf(model)));
    const next = models.length > PAGE && models[PAGE - 1].name;
    render(list, !isEmpty && [h1("Models"), modelTable(rows), pager(after, next)]);
    if (isEmpty && !greeting.hasChildNodes()) greeting.append(welcome());
    greeting.hidden = !isEmpty;
    return { stale: false };
  }

  return { title: "Models", element: div({ class: "view", tabindex: -1 }, list, greeting), refresh };
}

function modelTable(rows) {
  const head = tr(COLUMNS.map((title) => th({ scope: "col" }, title)));
  return div({ class: "card models" }, table(thead(head), tbody(rows)));
}

function row({ name, samples, recent_accuracy, recent_baseline, error }, rate) {
  const { tone, answer } = error
    ? { tone: "bad", answer: error }
    : standing(recent_accuracy, recent_baseline, samples);
  // A phone has no room for the heading row, so there each figure shows its `data-unit`.
  return tr(
    th({ scope: "row" }, a({ href: `#model=${name}` }, name)),
    td({ "data-unit": "samples" }, count(samples)),
    td({ "data-unit": "a second" }, compact(rate)),
    td({ "data-unit": "right lately" }, percent(recent_accuracy)),
    td(span({ class: `status ${tone}` }, answer)),
  );
}

function pager(after, next) {
  return nav(
    { class: "row", "aria-label": "Pages" },
    after !== "" && a({ href: "#" }, "First page"),
    next && a({ href: `#after=${next}` }, "Next page"),
  );
}
