// Precision and recall against the threshold, and setting it.

import { actionStatus, onSubmit } from "../action.js";
import { manage } from "../api.js";
import { html, render } from "../dom.js";
import { exact, number, percent } from "../format.js";
import { card, keys, note } from "../parts.js";
import { sides } from "./strongest.js";
import { chart, thresholdAt } from "./threshold-chart.js";

const { b, button, div, form, input, label, p } = html;
const SERIES = { precision: "Precision", recall: "Recall", flagged: "Flagged" };

export function thresholdPanel(name, changed) {
  const status = actionStatus(changed);
  const [plot, effect, inForce] = [div({ class: "plot" }), p(), note()];
  const chosen = input({ type: "number", min: 0, max: 1, step: "any", required: true });
  const clear = button({ type: "button" }, "Clear");
  const controls = form({ class: "row" }, label("Flag from ", chosen), button("Set threshold"), clear);
  const share = input({ type: "number", min: 0, max: 100, step: "any", required: true });
  const budget = form({ class: "row" }, label("Or flag ", share, " % of traffic"), button("Set budget"));
  const lines = { ...SERIES, tried: "Tried", good: "In force" };
  const legend = keys(Object.entries(lines).map(([key, words]) => [key, "swatch", words]));
  const element = card("threshold", "Threshold", plot, legend, effect, controls, budget, status.element, inForce);
  let [state, rows] = [null, []];

  function draw() {
    if (!state || element.hidden) return;
    const { threshold_in_use: threshold, config } = state;
    const wanted = chosen.validity.valid ? chosen.valueAsNumber : null;
    const [, positive] = sides(state);
    const size = [plot.clientWidth, plot.clientHeight];
    render(plot, size[0] > 0 && chart(rows, Object.keys(SERIES), wanted, threshold, ...size));
    render(effect, wanted === null ? "Give a probability from 0 to 1." : whatIf(rows, wanted, positive));
    const aim = config.flag_share !== null && `, which it moves to flag ${exact(100 * config.flag_share)}% of traffic`;
    const from = (aim ? number : exact)(threshold);
    const rule = ["It answers ", sides(state)[1], ` from a probability of ${from} up`, aim, "."];
    render(inForce, threshold === null ? "No threshold is set." : rule, " Click the chart to try one.");
    clear.hidden = threshold === null;
  }

  function choose({ buttons, clientX }) {
    if (!buttons) return;
    const { left, width } = plot.getBoundingClientRect();
    chosen.value = thresholdAt(rows, clientX - left, width);
    draw();
  }

  const set = (settings, done) =>
    status.run("Setting", async () => {
      await manage(name, "PATCH", "", { body: { threshold: null, flag_share: null, ...settings } });
      controls.reset();
      budget.reset();
      return done;
    });

  plot.addEventListener("pointerdown", choose);
  plot.addEventListener("pointermove", choose);
  chosen.addEventListener("input", draw);
  clear.addEventListener("click", () => set({}, "The threshold is cleared."));
  onSubmit(controls, () =>
    set({ threshold: chosen.valueAsNumber }, `The threshold is now ${exact(chosen.valueAsNumber)}.`),
  );
  onSubmit(budget, () => {
    if (!(share.valueAsNumber > 0 && share.valueAsNumber < 100)) {
      return status.say("problem", "Not done: give a share above 0% and below 100%.");
    }
    set({ flag_share: Number(`${share.valueAsNumber.toFixed(12)}e-2`) }, `The budget is now ${exact(share.valueAsNumber)}%.`);
  });
  new ResizeObserver(draw).observe(plot);

  function update(latest, details) {
    [state, rows] = [latest, details.thresholds ?? []];
    status.follow(details);
    const { config, threshold_in_use: inUse } = state;
    share.defaultValue = config.flag_share === null ? "" : Number((100 * config.flag_share).toPrecision(12));
    element.hidden = !rows.length;
    chosen.defaultValue = config.threshold ?? Number((inUse ?? 0.5).toPrecision(3)); // which leaves alone what was typed
    draw();
  }

  return { element, update };
}

function whatIf(rows, wanted, positive) {
  const row = rows.find(({ threshold }) => threshold >= wanted);
  if (!row) return `At ${exact(wanted)}, none of the recent samples would be flagged.`;
  const flagged = [`At ${exact(wanted)}, about `, b(percent(row.flagged)), " of recent samples are flagged as "];
  if (row.precision === null) return [flagged, positive, ". Too few of them have labels to tell how many are right."];
  return [
    [flagged, positive, ". Of those, ", b(percent(row.precision)), " are right (precision), "],
    ["and they are ", b(percent(row.recall)), " of all with that label (recall)."],
  ];
}
