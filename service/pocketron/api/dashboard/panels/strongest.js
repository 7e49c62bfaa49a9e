// The features that pull hardest each way: toward either label, or for and against each class.

import { html } from "../dom.js";
import { bars, card, largest, named, note, scroller } from "../parts.js";

const { div, h3 } = html;

/** How many features to show each way. */
export const strongestCount = ({ config }) => (config.multiclass ? 3 : 8);

export function strongest(state, { weights }) {
  const groups = weights.classes ? byClass(weights) : bySide(state, weights);
  const longest = largest(groups.flatMap(({ entries }) => entries));
  const group = ({ title, entries }) =>
    div(h3(title), entries.length ? bars(entries, longest) : note("None."));
  const meaning = state.config.scale ? "on scaled values, so that features compare" : "as they are";
  const whose = state.use === "blend" ? "They do not answer: they are the perceptron's, one member of the blend." : "";
  return card(
    weights.classes ? "strongest classes" : "strongest",
    "Strongest features",
    longest > 0
      ? [scroller("Weights", groups.map(group)), note(`The ${weights.use === "linear" ? "linear mix's" : weights.use} weights, ${meaning}. ${whose}`)]
      : note("No feature has any weight yet."),
  );
}

const highestFirst = (strengths) => Object.entries(strengths).sort((a, b) => b[1] - a[1]);

function byClass({ classes }) {
  return classes.map(({ label, strengths }) => ({
    title: named(label),
    entries: highestFirst(strengths),
  }));
}

function bySide(state, { strengths }) {
  const [entries, [negative, positive]] = [highestFirst(strengths), sides(state)];
  return [
    { title: ["Toward ", positive], entries: entries.filter(([, value]) => value > 0) },
    { title: ["Toward ", negative], entries: entries.filter(([, value]) => value < 0).reverse() },
  ];
}

/** What to call the negative and the positive label, though one may not have come yet. */
export function sides({ metrics, positive }) {
  const negative = metrics.served.confusion.labels.find((label) => label !== positive) ?? null;
  return [negative, positive].map((label) => (label === null ? "the other label" : named(label)));
}
