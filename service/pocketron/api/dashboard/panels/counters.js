// The model's counters and lifetime scores.

import { count, percent } from "../format.js";
import { card, figures } from "../parts.js";

export function counters({ counters, metrics: { served }, pocket }, { history: { points } }) {
  const entries = [
    ["Samples", count(counters.samples), "learned"],
    ["Errors", count(served.errors), "wrong labels served"],
    ["Mistakes", count(counters.mistakes), "by the current weights"],
    ["Updates", count(counters.updates), "to the current weights"],
    ["Pocket's run", count(pocket.run), `taken at ${count(pocket.taken_at)}`],
    ["Drift events", count(points.at(-1)?.drifts ?? 0), "pocket and average"],
    ["Accuracy", percent(served.accuracy), "over its life"],
    ["Balanced", percent(served.balanced_accuracy), "mean recall"],
    ["F1", percent(served.f1), served.classes.length > 2 ? "mean over labels" : "over its life"],
  ];
  return card("counters", "Counters", figures(entries));
}
