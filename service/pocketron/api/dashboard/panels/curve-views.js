// What the curve can show. A series is named for its key in a point of the history.

import { area, exact, loss, percent, roundPercent } from "../format.js";

/** The views that suit this model, with the one that it is judged by first. */
export function viewsOf(state) {
  const { served, baselines, ...sets } = state.metrics;
  const isMixed = ["linear", "blend"].includes(state.use);
  const accuracy = {
    title: "Accuracy",
    format: percent,
    formatAxis: roundPercent,
    series: [
      ["served", isMixed ? `Served: ${state.use}` : "Served", served.accuracy],
      ["current", "Current", sets.current.accuracy],
      ["pocket", "Pocket", sets.pocket.accuracy],
      ["average", "Average", sets.average.accuracy],
      ["previous", "Previous label", baselines.previous.accuracy],
      ["commonest", "Commonest label", baselines.commonest.accuracy],
    ],
    baseline: Math.max(baselines.commonest.recent_accuracy, baselines.previous.recent_accuracy),
    meaning: "The share of about the last 500 samples that were predicted right before being learned.",
  };
  const logLoss = {
    title: "Log loss",
    format: loss,
    formatAxis: exact,
    series: [["log_loss", "Served", served.log_loss]],
    baseline: baselines.commonest.recent_log_loss,
    meaning: "How good the probabilities were over about the last 5,000 samples. Lower is better.",
  };
  const auc = {
    title: "AUC",
    format: area,
    formatAxis: exact,
    series: [
      ["auc", "AUC", served.auc],
      ["average_precision", "Average precision", served.average_precision],
    ],
    baseline: 0.5,
    meaning: "How often a positive sample ranked above a negative one, over the latest third of its life, or 12,000 samples.",
  };
  const { flag_share: budget } = state.config;
  const flagged = {
    title: "Flagged",
    format: percent,
    formatAxis: roundPercent,
    series: [["flagged", "Flagged"]],
    aside: budget === null ? "of traffic" : `budget ${roundPercent(budget)}`,
    meaning: "The share of about the last 2,000 predictions, labelled or not, that were positive.",
  };
  if (state.config.multiclass) return [accuracy, logLoss];
  return state.verdicts.by_auc ? [auc, logLoss, flagged, accuracy] : [accuracy, logLoss, auc, flagged];
}
