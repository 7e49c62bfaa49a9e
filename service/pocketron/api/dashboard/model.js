// One model: fetches what there is to know, and hands it to the panels.

import { getHistory, getState, getWeights } from "./api.js";
import { html, render } from "./dom.js";
import { compact, plural } from "./format.js";
import { confusion } from "./panels/confusion.js";
import { counters } from "./panels/counters.js";
import { curvePanel } from "./panels/curve.js";
import { fields } from "./panels/fields.js";
import { hasPlane, plane } from "./panels/plane.js";
import { strongest, strongestCount } from "./panels/strongest.js";
import { trialPanel } from "./panels/trial.js";
import { rateMeter } from "./rate.js";
import { beatingBaselines, drifting, learning } from "./verdicts.js";

const { a, b, div, h1, h2, header, p, section } = html;
const MOST_FIELDS = 100;

export function modelView(name) {
  const [summary, answers] = [p({ class: "muted" }), div({ class: "verdicts" })];
  const [figures, fieldList] = [div({ class: "contents" }), div({ class: "contents" })];
  const [curve, trial, measureRate] = [curvePanel(), trialPanel(name), rateMeter()];
  const element = div(
    { class: "view", tabindex: -1 },
    header({ class: "title" }, a({ href: "#" }, "Models"), h1(name), summary),
    answers,
    div({ class: "panels" }, curve.element, figures, trial.element, fieldList),
  );
  let drawn = null;

  async function refresh() {
    const state = await getState(name, { fields: MOST_FIELDS + 1 });
    render(summary, describe(state, measureRate(state.counters.samples)));
    // An idle model costs one small request.
    const version = JSON.stringify([state.config, state.counters, state.pocket]);
    if (version !== drawn) draw(state, ...(await getDetails(name, state)));
    drawn = version;
    return state;
  }

  function draw(state, history, weights, lines) {
    render(
      answers,
      verdict("Is it learning?", learning(history.points)),
      verdict("Is it beating the baselines?", beatingBaselines(state)),
      verdict("Is it drifting?", drifting(state)),
    );
    curve.update(state, history);
    render(
      figures,
      counters(state, history),
      confusion(state),
      strongest(state, weights),
      lines && plane(state, lines),
    );
    trial.update(state, weights);
    render(fieldList, fields(state, MOST_FIELDS));
  }

  return { title: name, element, refresh };
}

function getDetails(name, state) {
  const line = (use) => getWeights(name, { use, top: 2 });
  return Promise.all([
    getHistory(name),
    getWeights(name, { top: strongestCount(state), each_way: true }),
    hasPlane(state) && Promise.all([...new Set(["current", "pocket", state.use])].map(line)),
  ]);
}

function describe({ counters, use }, rate) {
  const flow = rate === 0 ? ", none arriving now" : rate && `, ${compact(rate)} a second`;
  return [plural(counters.samples, "sample"), flow, ". Serving the ", b(use), " weights."];
}

function verdict(question, { tone, answer, reason }) {
  return section(
    { class: "card", "aria-label": question },
    h2(question),
    p({ class: `answer status ${tone}` }, answer),
    p({ class: "muted" }, reason),
  );
}
