// Precision and recall against the threshold, and setting it.

import { actionStatus, onSubmit } from "../action.js";
import { manage } from "../api.js";
import { html, render } from "../dom.js";
import { exact, percent } from "../format.js";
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
  const legend = keys(Object.entries(SERIES).map(([key, words]) => [key, "swatch", words]));
  const element = card("threshold", "Threshold", plot, legend, effect, controls, status.element, inForce);
  let [state, rows] = [null, []];

  function draw() {
    if (!state || element.hidden) return;
    const { threshold } = state.config;
    const wanted = chosen.validity.valid ? chosen.valueAsNumber : null;
    const [, positive] = sides(state);
    const size = [plot.clientWidth, plot.clientHeight];
    render(plot, size[0] > 0 && chart(rows, Object.keys(SERIES), wanted, threshold, ...size));
    render(effect, wanted === null ? "Give a probability from 0 to 1." : whatIf(rows, wanted, positive));
    const rule = ["It answers ", sides(state)[1], ` from a probability of ${exact(threshold)} up.`];
    render(inForce, threshold === null ? "No threshold is set." : rule, " Click the chart to try one.");
    clear.hidden = threshold === null;
  }

  function choose({ buttons, clientX }) {
    if (!buttons) return;
    const { left, width } = plot.getBoundingClientRect();
    chosen.value = thresholdAt(rows, clientX - left, width);
    draw();
  }

  const set = (threshold) =>
    status.run("Setting", async () => {
      await manage(name, "PATCH", "", { threshold });
      controls.reset();
      return threshold === null ? "The threshold is cleared." : `The threshold is now ${exact(threshold)}.`;
    });

  plot.addEventListener("pointerdown", choose);
  plot.addEventListener("pointermove", choose);
  chosen.addEventListener("input", draw);
  clear.addEventListener("click", () => set(null));
  onSubmit(controls, () => set(chosen.valueAsNumber));
  new ResizeObserver(draw).observe(plot);

  function update(latest, { thresholds = [] }) {
    [state, rows] = [latest, thresholds];
    element.hidden = !rows.length;
    chosen.defaultValue = state.config.threshold ?? 0.5; // which leaves alone what was typed
    draw();
  }

  return { element, update };
}

function whatIf(rows, wanted, positive) {
  const row = rows.find(({ threshold }) => threshold >= wanted);
  if (!row) return `At ${exact(wanted)}, none of the recent samples would be flagged.`;
  return [
    [`At ${exact(wanted)}, about `, b(percent(row.flagged)), " of recent samples are flagged as "],
    [positive, ". Of those, ", b(percent(row.precision)), " are right (precision), "],
    ["and they are ", b(percent(row.recall)), " of all with that label (recall)."],
  ];
}
