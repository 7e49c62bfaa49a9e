// The members of the linear mix or the blend: each one's weight in the mix, and how it does alone.

import { html } from "../dom.js";
import { percent, weight } from "../format.js";
import { bars, card, largest, note } from "../parts.js";

const { div, span } = html;

export function members({ members, metrics }) {
  if (!members) return null;
  const ranked = members.toSorted((one, other) => other.weight - one.weight);
  const entries = ranked.map((each) => [each.name, each.weight, percent(each.recent_accuracy)]);
  const heads = ["Member", "Weight", "Alone"].map((title) => span(title));
  return card(
    "members",
    `Members of the ${metrics.blend ? "blend" : "linear mix"}`,
    div(div({ class: "heads note" }, heads), bars(entries, largest(entries), weight)),
    note(
      "Alone is a member's own recent accuracy. ",
      "A weight can be negative where a member mostly repeats another.",
      metrics.blend && " The trees are refitted as the stream grows, and count once they have proved themselves.",
    ),
  );
}
