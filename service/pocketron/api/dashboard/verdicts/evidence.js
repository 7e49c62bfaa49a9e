// What a model's history shows beyond chance: a lead, a fall from its best, and drift.

import { area, percent } from "../format.js";

// A page is looked at again and again, so the usual two standard errors would mislead.
const LEAD_ERRORS = 3.5;
// The best of many points is partly luck, so a fall from it needs more.
const FALL_ERRORS = 4.5;
const SMALLEST_FALL = 0.05;
const MOST_OVERLAP = 0.75; // or a few unlucky samples in a row would count as a fall
export const RARE_SHARE = 0.1;

// A measure reads a point of the history. Its `variance` is one sample's, and a recent figure is
// as noisy as a plain mean of `memory` samples.
export const ACCURACY = {
  key: "served",
  name: "accuracy",
  format: percent,
  memory: 1000,
  baseline: ({ commonest, previous }) => Math.max(commonest, previous),
  variance: (share) => share * (1 - share),
};

const auc = (rarer) => ({
  key: "auc",
  name: "AUC",
  format: area,
  memory: 16_000,
  baseline: () => 0.5,
  variance: () => 1 / (12 * rarer * (1 - rarer)),
  baselineIsExact: true,
});

/** How many samples had the rarer of two labels. */
export function rarerCount({ metrics: { served } }) {
  return served.classes.length < 2 ? 0 : Math.min(...served.classes.map((each) => each.samples));
}

export function hasRareLabel(state) {
  return !state.config.multiclass && rarerCount(state) < RARE_SHARE * state.counters.samples;
}

/** Accuracy says little when a label is rare, or when the model gives some up on purpose. */
export function measureFor(state) {
  const { multiclass, threshold, class_weight } = state.config;
  const tradesAccuracy = !multiclass && (threshold !== null || class_weight !== null);
  const isRanked = hasRareLabel(state) || tradesAccuracy;
  return isRanked ? auc(rarerCount(state) / state.counters.samples) : ACCURACY;
}

/** A point as the measure sees it. `size` is the number of samples that it rests on. */
function reading(measure, point) {
  const [sample, value, baseline] = [point.sample, point[measure.key], measure.baseline(point)];
  return { sample, value, baseline, size: Math.min(sample, measure.memory) };
}

export const readings = (measure, points) =>
  points.filter((point) => point[measure.key] !== null).map((point) => reading(measure, point));

/** 1 or -1 if the reading is above or below its baseline by more than chance explains, else 0. */
export function lead({ variance, baselineIsExact }, { value, baseline, size }, errors = LEAD_ERRORS) {
  const noise = Math.sqrt((variance(value) + (baselineIsExact ? 0 : variance(baseline))) / size);
  return Math.abs(value - baseline) > errors * noise ? Math.sign(value - baseline) : 0;
}

/** The later half of the model's life as one reading, in which a small lead can show. */
export function laterHalf(measure, all) {
  const { sample } = all.at(-1);
  const later = all.filter((each) => each.sample > sample / 2);
  const mean = (key) => later.reduce((total, each) => total + each[key], 0) / later.length;
  const size = Math.min(sample / 2, later.length * measure.memory);
  return { sample, value: mean("value"), baseline: mean("baseline"), size };
}

function hasFallen(measure, from, to) {
  if (from.value - to.value < SMALLEST_FALL || lead(measure, from) <= 0) return false;
  const [before, after] = [from, to].map(({ value }) => measure.variance(value));
  // Readings that are close in time share samples, and so share some of their luck.
  const overlap = Math.min(Math.exp((2 * (from.sample - to.sample)) / measure.memory), MOST_OVERLAP);
  const shared = (overlap * Math.min(before, after)) / to.size;
  const noise = Math.sqrt(before / from.size + after / to.size - 2 * shared);
  return from.value - to.value > FALL_ERRORS * noise;
}

/** The model's best reading, if it is now clearly below it. */
export function fallenFrom(measure, all) {
  const higher = all.filter((each) => hasFallen(measure, each, all.at(-1)));
  return higher.reduce((best, each) => (each.value >= best.value ? each : best), higher[0]);
}

/** The pocket lets go on steady but noisy data too, so only the average's restarts count. */
export const isRestart = ({ event }) => event === "average restarted";

/** The sample of the last drift, or 0. The state keeps few events, so the curve is read too. */
export function lastDrift(measure, all, events) {
  const isSharpFall = (now, index) => {
    const lately = all.slice(0, index).filter((each) => now.sample - each.sample <= measure.memory);
    return index > 0 && [...lately, all[index - 1]].some((each) => hasFallen(measure, each, now));
  };
  const falls = all.filter(isSharpFall).map(({ sample }) => sample);
  const begins = (sample, index) => index === 0 || sample - falls[index - 1] > measure.memory;
  return Math.max(falls.findLast(begins) ?? 0, events.findLast(isRestart)?.sample ?? 0);
}
