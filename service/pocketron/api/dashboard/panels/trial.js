// Try a sample, see why it gets its label, and teach the model the right one.

import { learn, predict } from "../api.js";
import { html, render } from "../dom.js";
import { count } from "../format.js";
import { askForKey, hasKey } from "../key.js";
import { card, named } from "../parts.js";
import { explanation } from "./explanation.js";
import { sampleForm } from "./sample-form.js";

const { button, div, form, h3, input, p } = html;
const MOST_BUTTONS = 12;

export function trialPanel(name) {
  const sample = sampleForm();
  const [result, choices] = [div({ class: "result" }), form({ class: "teach" })];
  const message = p({ role: "status" });
  let state = null;
  let tried = null; // the sample on show, the labels offered for it, and a key for each lesson
  let busy = false;

  function say(kind, ...words) {
    message.className = kind;
    render(message, words);
  }

  function clear() {
    tried = null;
    render(result);
    render(choices);
    say("");
  }

  async function show(x) {
    const prediction = await predict(name, x);
    // A sample that was edited meanwhile must not be taught in its old form.
    if (tried?.x === x) render(result, explanation(state, prediction));
    return prediction;
  }

  async function tryIt() {
    clear();
    const trial = (tried = { x: sample.read(), keys: new Map() });
    const { probabilities } = await show(trial.x);
    if (trial !== tried) return;
    trial.labels = offered(probabilities);
    render(choices, teachControls(state, trial.labels));
  }

  async function teach({ submitter }) {
    const { x, labels, keys } = tried;
    const y = submitter.value ? labels[submitter.value] : choices.elements.other.value.trim();
    // After a failure the same key goes again, so the sample cannot be learned twice.
    if (!keys.has(y)) keys.set(y, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const { samples } = await learn(name, x, y, keys.get(y));
    keys.delete(y);
    await show(x);
    say("success", "Learned as ", named(y), `. The model has now seen ${count(samples)}.`);
  }

  const onSubmit = (action) => async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await action(event);
    } catch (error) {
      say("problem", `Not done: ${error.message.replace(/^sample 1 \(index 0\): /, "")}.`);
      if (error.status === 403 && hasKey()) {
        askForKey("That key can read, but not teach.").then(() => event.submitter.focus());
      }
    } finally {
      busy = false;
    }
  };

  sample.element.addEventListener("input", clear);
  sample.element.addEventListener("submit", onSubmit(tryIt));
  choices.addEventListener("submit", onSubmit(teach));
  result.ariaLive = "polite";

  return {
    element: card("trial", "Try a sample", sample.element, result, choices, message),
    update(latest, weights) {
      state = latest;
      sample.update(state, weights);
    },
  };
}

/** The likeliest labels, in the model's own order. */
function offered(probabilities) {
  const likeliest = probabilities.toSorted((one, other) => other.probability - one.probability);
  const kept = new Set(likeliest.slice(0, MOST_BUTTONS));
  return probabilities.filter((each) => kept.has(each)).map(({ label }) => label);
}

function teachControls({ config }, labels) {
  const mayBeOthers = config.multiclass
    ? !config.classes || config.classes.length > labels.length
    : labels.length < 2;
  return [
    h3("Teach it the right label"),
    // This button comes first, because Enter in a form's text box presses the first.
    mayBeOthers &&
      div(
        { class: "row other" },
        input({ name: "other", "aria-label": "Another label", placeholder: "Another label" }),
        button("Teach"),
      ),
    div({ class: "row" }, labels.map((label, index) => button({ value: index }, named(label)))),
  ];
}
