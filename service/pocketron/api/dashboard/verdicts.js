// The answers to three questions: is it learning, beating the baselines, drifting?
//
// Each is `{ tone, answer, reason }`. docs/dashboard.md gives the rules.

import { count, percent, points, times } from "./format.js";

const FEWEST_SAMPLES = 30;
const LATELY = 2000; // samples
const RECENT_SAMPLES = 1000; // recent accuracy is as noisy as a plain mean of so many

const verdict = (tone, answer, reason) => ({ tone, answer, reason });
const TOO_EARLY = verdict("neutral", "Too early", `It takes ${FEWEST_SAMPLES} samples to tell.`);

/** 1 or -1 if `accuracy` is above or below `other` by more than chance explains, else 0. */
function compare(accuracy, other, samples) {
  const variance = accuracy * (1 - accuracy) + other * (1 - other);
  const noise = Math.sqrt(variance / Math.min(samples, RECENT_SAMPLES));
  // Bad news needs more evidence, so that a page left open does not cry wolf.
  if (accuracy - other < -3 * noise) return -1;
  return accuracy - other > 2 * noise ? 1 : 0;
}

export function learning(history) {
  const now = history.at(-1);
  if (!now || now.sample < FEWEST_SAMPLES) return TOO_EARLY;
  const since = Math.max(now.sample / 2, now.sample - LATELY);
  const then = history.findLast((point) => point.sample <= since) ?? history[0];
  const reason =
    `Recent accuracy is ${percent(now.served)}, against ${percent(then.served)} ` +
    `at sample ${count(then.sample)}.`;
  const change = compare(now.served, then.served, now.sample);
  if (change > 0) return verdict("good", "Improving", reason);
  if (change < 0) return verdict("warning", "Slipping", reason);
  return verdict("neutral", "Holding steady", reason);
}

/** How recent accuracy stands to the better baseline's. This is all that the list knows. */
export function standing(accuracy, baseline, samples) {
  if (samples < FEWEST_SAMPLES) return TOO_EARLY;
  const lead = compare(accuracy, baseline, samples);
  if (lead > 0) return verdict("good", `Ahead by ${points(accuracy - baseline)}`);
  if (lead < 0) return verdict("bad", `Behind by ${points(accuracy - baseline)}`);
  return verdict("warning", "About level");
}

export function beatingBaselines({ config, counters, metrics: { served, baselines } }) {
  if (counters.samples < FEWEST_SAMPLES) return TOO_EARLY;
  const best = Math.max(baselines.commonest.recent_accuracy, baselines.previous.recent_accuracy);
  const rule = best === baselines.commonest.recent_accuracy ? "commonest" : "previous";
  let reason = `The better baseline, answering the ${rule} label, gets ${percent(best)}.`;
  if (config.class_weight) reason += " This model gives up some accuracy to catch rare labels.";
  return { ...standing(served.recent_accuracy, best, counters.samples), reason };
}

/** The pocket lets go on steady but noisy data too, so only the average's restarts count. */
export function drifting({ counters: { samples }, drift }) {
  if (samples < FEWEST_SAMPLES) return TOO_EARLY;
  const restarts = drift.filter(isRestart).filter(({ sample }) => sample > samples - LATELY);
  const span = `in the last ${count(Math.min(samples, LATELY))} samples`;
  if (!restarts.length) {
    return verdict("good", "No sign of drift", `The average weights have kept up ${span}.`);
  }
  const reason = `The average weights fell behind and restarted ${times(restarts.length)} ${span}.`;
  return verdict("warning", "Drifting", reason);
}

export const isRestart = ({ event }) => event === "average restarted";
