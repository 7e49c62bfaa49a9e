// A prediction: its label, how likely each label is, and what each feature added to the score.

import { html } from "../dom.js";
import { percent, plural, signed } from "../format.js";
import { bars, largest, named, note } from "../parts.js";
import { sides } from "./strongest.js";

const { div, h3, p } = html;
const [MOST_LABELS, MOST_FEATURES] = [5, 8];

export function explanation(state, prediction) {
  const { label, probabilities, score, stale, unknown_fields: unknown, use } = prediction;
  if (label === null) return note("The model knows no label yet.");
  const chances = probabilities.map((each) => [each.label, each.probability]);
  const parts = scoreParts(prediction.explanation);
  const toward = state.config.multiclass ? named(label) : sides(state)[1];
  return [
    div(
      p({ class: "answer" }, "Predicts ", named(label)),
      bars(chances.sort((a, b) => b[1] - a[1]).slice(0, MOST_LABELS), 1, percent),
      note(`By the ${use} weights.`, stale && " The store is away, so they may be behind."),
      unknown.length > 0 && note("Fields it has not seen: ", named(unknown.join(", "))),
    ),
    div(h3(`Why: a score of ${signed(score)} toward `, toward), bars(parts, largest(parts))),
  ];
}

/** The largest contributions, the rest as one, and the bias: together they make the score. */
function scoreParts({ bias, contributions }) {
  const all = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const [parts, rest] = [all.slice(0, MOST_FEATURES), all.slice(MOST_FEATURES)];
  const restTotal = rest.reduce((total, [, value]) => total + value, 0);
  if (rest.length) parts.push([`(${plural(rest.length, "other")})`, restTotal]);
  return [...parts, ["(bias)", bias]];
}
