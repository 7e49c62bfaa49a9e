// The answers to two questions: is the model good, and is anything wrong?
//
// Each is `{ tone, answer, reason }`. docs/dashboard.md gives the rules.

import { area, count, loss, plural, points } from "../format.js";
import * as evidence from "./evidence.js";

const { ACCURACY, lead } = evidence;
// Before the first of each pair nothing is said. From the second, no lead is bad news.
const SAMPLES = [30, 500];
const RARER_LABELS = [10, 50];
const HINT_ERRORS = 2; // a lead of so many standard errors is too much to call none
const LATELY = 2000; // samples

export const verdict = (tone, answer, reason = "") => ({ tone, answer, reason });

/** What the answers and the advice rest on. */
export function findings(state, history) {
  const measure = evidence.measureFor(state);
  const [seen, [fewest, enough], unit] =
    measure === ACCURACY
      ? [state.counters.samples, SAMPLES, "samples"]
      : [evidence.rarerCount(state), RARER_LABELS, "samples of each label"];
  const all = evidence.readings(measure, history.points);
  if (seen < fewest || !all.length) return { measure, all, needs: `${fewest} ${unit}` };

  const [now, best] = [all.at(-1), evidence.fallenFrom(measure, all)];
  const longer = evidence.laterHalf(measure, all);
  const hasSmallLead = !best && lead(measure, now) === 0 && lead(measure, longer) > 0;
  const shown = hasSmallLead ? longer : now;
  const side = lead(measure, shown);
  const needs = side === 0 && seen < enough && !best && `up to ${enough} ${unit}`;
  const mayLead = !best && [now, longer].some((each) => lead(measure, each, HINT_ERRORS) > 0);
  return { measure, all, now, best, shown, side, mayLead, needs };
}

export function quality({ metrics }, { measure, now, best, shown, side, mayLead, needs }) {
  if (needs) return verdict("neutral", "Too early", `It takes ${needs} to tell.`);
  const isRanked = measure !== ACCURACY;
  const commonest = metrics.baselines.commonest;
  const rule = now.baseline > commonest.recent_accuracy + 1e-9 ? "previous" : "commonest";
  const reason = [
    shown === now ? `Recent ${measure.name}` : `Over the later half of its life, ${measure.name}`,
    ` is ${measure.format(shown.value)}, and `,
    isRanked ? "guessing" : `answering the ${rule} label`,
    ` gets ${measure.format(shown.baseline)}.`,
    isRanked
      ? ` Log loss is ${loss(metrics.served.recent_log_loss)}, against the baseline's ` +
        `${loss(commonest.recent_log_loss)}.`
      : "",
  ].join("");
  // AUC remembers long, so after a fall it may yet have further to go.
  if (side > 0 && isRanked && best) return verdict("warning", "Worse than it was", reason);
  if (side > 0 && isRanked) return verdict("good", "Tells the labels apart", reason);
  const beatsGuessing = !isRanked && lead(measure, { ...now, baseline: commonest.recent_accuracy }) > 0;
  if (side > 0 || beatsGuessing) return { ...standing(shown), reason };
  if (mayLead && side === 0) return verdict("neutral", "No clear lead yet", reason);
  return verdict("bad", "Not learning", reason);
}

export function trouble({ counters, drift, warnings }, { measure, all, now, best, side }) {
  const drifted = evidence.lastDrift(measure, all, drift);
  const ago = counters.samples - drifted;
  const last = drifted
    ? `The last drift was near sample ${count(drifted)}, ${plural(ago, "sample")} ago.`
    : "No clear drift so far.";
  if (best) {
    const fall =
      `Its ${measure.name} was ${measure.format(best.value)} at sample ${count(best.sample)}, ` +
      `and is now ${measure.format(now.value)}.`;
    const reason = drifted ? `${fall} ${last}` : fall;
    return verdict(side > 0 ? "warning" : "bad", "Fallen from its best", reason);
  }
  if (warnings.length) return verdict("warning", plural(warnings.length, "warning"), last);
  if (drifted && ago < LATELY) return verdict("warning", "Drifting", last);
  if (side > 0) return verdict("good", "Nothing found", last);
  return verdict("neutral", "No fall and no warning", last);
}

function standing(reading) {
  const gap = points(reading.value - reading.baseline);
  const side = lead(ACCURACY, reading);
  if (side > 0) return verdict("good", `Ahead by ${gap}`);
  if (side < 0) return verdict("bad", `Behind by ${gap}`);
  return verdict("warning", "Level with the baseline");
}

/** For a row of the list, which has no history, and no counts by which to judge an AUC. */
export function overviewVerdict({ samples, recent_accuracy, recent_baseline, auc, error }) {
  if (error) return verdict("bad", error);
  if (samples < SAMPLES[0]) return verdict("neutral", "Too early");
  const size = Math.min(samples, ACCURACY.memory);
  const found = standing({ value: recent_accuracy, baseline: recent_baseline, size });
  if (found.tone === "good") return found;
  if (auc !== null && recent_baseline > 1 - evidence.RARE_SHARE) {
    return verdict("neutral", `Rare label: AUC ${area(auc)} over its life`);
  }
  return found.tone === "warning" && samples < SAMPLES[1] ? verdict("neutral", "Too early") : found;
}
