// A prediction: its label, how likely each label is, and what each feature added to the score.

import { html } from "../dom.js";
import { number, percent, plural, served, signed } from "../format.js";
import { bars, largest, named, note } from "../parts.js";

const { div, h3, p } = html;
const [MOST_LABELS, MOST_FEATURES] = [5, 8];

export function explanation(state, prediction) {
  const { label, probabilities, stale, unknown_fields: unknown, use } = prediction;
  if (label === null) return note("The model knows no label yet.");
  const chances = probabilities.map((each) => [each.label, each.probability]);
  const unsigned = scoreParts(prediction.explanation);
  const score = unsigned.reduce((total, [, value]) => total + value, 0);
  const { heading, sign, caveat } = direction(state, prediction, score);
  const parts = sign ? unsigned.map(([name, value]) => [name, sign * value || 0]) : [];
  const source = `By the ${served(use)}.`;
  return [
    div(
      p({ class: "answer" }, "Predicts ", named(label)),
      bars(chances.sort((a, b) => b[1] - a[1]).slice(0, MOST_LABELS), 1, percent),
      note(source, stale && " The store is away, so the model may be behind."),
      unknown.length > 0 && note("Fields it has not seen: ", named(unknown.join(", "))),
    ),
    div(h3(heading), bars(parts, largest(parts)), caveat && note(caveat)),
  ];
}

/** With two labels, the score is told toward the one that it favours. */
function direction({ config, threshold_in_use: threshold }, { label, probabilities }, score) {
  if (probabilities.length < 2) return { heading: ["Why: ", named(label), " is the only label that it knows"] };
  if (config.multiclass) {
    const caveat = score < 0 && "A score counts only against the other labels' scores.";
    return { heading: ["Why: ", named(label), ` scores ${signed(score)}`], sign: 1, caveat };
  }
  // From the prediction itself, since a label that was just taught may have changed the sides.
  const [negative, positive] = probabilities.map((each) => each.label);
  const favoured = score === 0 ? label : score > 0 ? positive : negative;
  const toward = [`a score of ${signed(Math.abs(score))} toward `, named(favoured)];
  const sign = favoured === positive ? 1 : -1;
  if (favoured === label) return { heading: ["Why: ", toward], sign };
  const other = config.class_weight ? "balancing the labels" : "how often such scores were wrong";
  const cause = threshold === null ? other : `the threshold of ${number(threshold)}`;
  return { heading: ["Why ", named(label), `: ${cause}, despite `, toward], sign };
}

/** The largest contributions, the rest as one, and the bias: together they make the score. */
function scoreParts({ bias, contributions }) {
  const all = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const [parts, rest] = [all.slice(0, MOST_FEATURES), all.slice(MOST_FEATURES)];
  const restTotal = rest.reduce((total, [, value]) => total + value, 0);
  if (rest.length) parts.push([`(${plural(rest.length, "other")})`, restTotal]);
  return [...parts, ["(bias)", bias]];
}
