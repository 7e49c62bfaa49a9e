// What choosing among options has gained, beside choosing at random.

import { count, percent, signedPercent } from "../format.js";
import { card, figures, note } from "../parts.js";

export function choices({ choices }) {
  if (!choices) return null;
  const { rate, rate_at_random: atRandom, explored } = choices;
  return card(
    "choices",
    "Choices",
    figures([
      ["Gain", signedPercent(atRandom ? rate / atRandom - 1 : null), "over choosing at random"],
      ["Chosen", percent(rate), "were positive"],
      ["At random", percent(atRandom), "would have been"],
      ["Choices", count(choices.count), `${percent(explored)} to explore`],
    ]),
    note("The rate at random is estimated from the choices that explored, so it is rough at first."),
  );
}
