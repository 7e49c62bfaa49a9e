// A prediction: its label, how likely each label is, and what each feature added to the score.

import { html } from "../dom.js";
import { exact, percent, plural, signed } from "../format.js";
import { bars, largest, named, note } from "../parts.js";
import { sides } from "./strongest.js";

const { div, h3, p } = html;
const [MOST_LABELS, MOST_FEATURES] = [5, 8];

export function explanation(state, prediction) {
  const { label, probabilities, score, stale, unknown_fields: unknown, use } = prediction;
  if (label === null) return note("The model knows no label yet.");
  const chances = probabilities.map((each) => [each.label, each.probability]);
  const { heading, sign, caveat } = direction(state, label, score);
  const parts = scoreParts(prediction.explanation).map(([name, value]) => [name, sign * value || 0]);
  const source = use === "blend" ? "By the blend." : `By the ${use} weights.`;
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
function direction(state, label, score) {
  if (state.config.multiclass) {
    const caveat = score < 0 && "A score counts only against the other labels' scores.";
    return { heading: ["Why: ", named(label), ` scores ${signed(score)}`], sign: 1, caveat };
  }
  const isPositive = label === state.positive;
  const favoursPositive = score === 0 ? isPositive : score > 0;
  const toward = [`a score of ${signed(Math.abs(score))} toward `, sides(state)[+favoursPositive]];
  const sign = favoursPositive ? 1 : -1;
  if (favoursPositive === isPositive) return { heading: ["Why: ", toward], sign };
  const { threshold } = state.config;
  const cause = threshold === null ? "balancing the labels" : `the threshold of ${exact(threshold)}`;
  return { heading: [`Why: ${cause}, despite `, toward], sign };
}

/** The largest contributions, the rest as one, and the bias: together they make the score. */
function scoreParts({ bias, contributions }) {
  const all = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const [parts, rest] = [all.slice(0, MOST_FEATURES), all.slice(MOST_FEATURES)];
  const restTotal = rest.reduce((total, [, value]) => total + value, 0);
  if (rest.length) parts.push([`(${plural(rest.length, "other")})`, restTotal]);
  return [...parts, ["(bias)", bias]];
}
