// Try a sample, see why it gets its label, and teach the model the right one.

import { actionStatus, onSubmit } from "../action.js";
import { learn, predict, toJson } from "../api.js";
import { html, render } from "../dom.js";
import { count } from "../format.js";
import { typedLabel } from "../labels.js";
import { card, named, note } from "../parts.js";
import { explanation } from "./explanation.js";
import { isEmpty, sampleForm } from "./sample-form.js";

const { button, div, form, h3, input } = html;
const MOST_BUTTONS = 12;
const SAFE_TO_RETRY = "It is safe to retry: the same label will not be learned twice.";

export function trialPanel(name) {
  const [sample, status] = [sampleForm(), actionStatus()];
  const [result, choices] = [div({ class: "result" }), form({ class: "teach" })];
  // A lesson keeps its idempotency key until the server confirms it, even through an edit.
  const unconfirmed = new Map();
  let [state, epoch] = [null, null];
  let tried = null; // the sample on show, the labels offered for it, and the one it was taught

  function clear() {
    tried = null;
    render(result);
    render(choices);
  }

  async function show(trial) {
    const prediction = await predict(name, trial.x);
    // A sample that was edited meanwhile must not be taught in its old form.
    if (trial !== tried) return;
    trial.labels = offered(prediction.probabilities, trial.taught);
    render(result, explanation(state, prediction));
    render(choices, teachControls(state, trial));
  }

  async function teach(trial, y) {
    const lesson = toJson([trial.x, String(y)]);
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    if (!unconfirmed.has(lesson)) unconfirmed.set(lesson, [{ x: trial.x, y }, { "Idempotency-Key": key }]);
    const { samples } = await learn(name, ...unconfirmed.get(lesson));
    unconfirmed.delete(lesson);
    trial.taught = y;
    choices.reset();
    if (trial === tried) render(choices, teachControls(state, trial));
    // The lesson stands, whatever becomes of the prediction that follows it.
    show(trial).catch(() => trial === tried && render(result, note("No new prediction came.")));
    return ["Learned as ", named(y), `. The model has now seen ${count(samples)}.`];
  }

  sample.element.addEventListener("input", () => {
    clear();
    status.say();
  });
  onSubmit(sample.element, () =>
    status.run("Predicting", () => {
      clear();
      return show((tried = { x: sample.read(), taught: null }));
    }),
  );
  onSubmit(choices, ({ value }) => {
    if (tried.taught !== null) return;
    const label = () => (value ? tried.labels[value] : typedLabel(choices.elements.other.value, state));
    status.run("Teaching", () => teach(tried, label()), SAFE_TO_RETRY);
  });
  result.ariaLive = "polite";

  return {
    element: card("trial", "Try a sample", sample.element, result, choices, status.element),
    update(latest, details) {
      // A prediction from before a rollback, a promotion or new settings is not this model's.
      if (details.epoch !== epoch) clear();
      status.follow(details);
      [state, epoch] = [latest, details.epoch];
      sample.update(state, details.weights);
    },
  };
}

/** The likeliest labels and the one just taught, in the model's own order. */
function offered(probabilities, taught) {
  const likeliest = probabilities.toSorted((one, other) => other.probability - one.probability);
  const kept = new Set(likeliest.slice(0, MOST_BUTTONS));
  const isOffered = (each) => kept.has(each) || String(each.label) === String(taught);
  return probabilities.filter(isOffered).map(({ label }) => label);
}

function teachControls({ config }, { x, labels, taught }) {
  if (isEmpty(x)) return note("An empty sample cannot be taught. Fill in a field first.");
  const mayBeOthers = config.multiclass
    ? !config.classes || config.classes.length > labels.length
    : labels.length < 2;
  // Unlike `disabled`, this keeps the keyboard's place.
  const spent = { "aria-disabled": taught !== null && "true" };
  return [
    h3(taught === null ? "Teach it the right label" : "To teach it again, press Predict"),
    // This button comes first, because Enter in a form's text box presses the first.
    mayBeOthers &&
      div(
        { class: "row other" },
        input({ name: "other", "aria-label": "Another label", placeholder: "Another label" }),
        button(spent, "Teach"),
      ),
    div({ class: "row" }, labels.map((label, value) => button({ value, ...spent }, named(label)))),
  ];
}
