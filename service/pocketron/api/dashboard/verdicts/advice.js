// The answer to "what should I do?": the first of these steps that applies.
//
// A step's `panel` is the title of the panel where it is taken.

import { verdict } from "./answers.js";
import { hasRareLabel } from "./evidence.js";

const step = (answer, reason, panel) => ({ ...verdict("step", answer, reason), panel });
const WAIT = step("Send more samples", "It learns from each one at once.");

export function advice(state, { best, mayLead, needs, side }, rival) {
  if (state.warnings.length) {
    return step("Check the input", "Each warning names its cure.", "Warnings");
  }
  if (rival?.ahead === "challenger") {
    return step("Promote the challenger", "It does better on the same samples.", "Challenger");
  }
  if (needs) return WAIT;
  if (best) {
    const reason = "If the latest labels are wrong, roll back. If the data changed, let it learn.";
    return step("Check the latest labels", reason, "Checkpoints");
  }
  if (side <= 0 && state.use !== "blend" && !rival) {
    const reason = "As a challenger it will show whether these fields hold more than a line finds.";
    return step("Try the blend", reason, "Challenger");
  }
  if (side === 0 && mayLead) return WAIT;
  if (side <= 0) {
    return step("Send other fields", "These add little to a simple guess so far.", "Fields");
  }
  const { threshold, class_weight } = state.config;
  if (hasRareLabel(state) && threshold === null && class_weight === null) {
    return step("Choose a threshold", "Without one, the rare label is easily missed.", "Threshold");
  }
  if (rival?.ahead === "champion") {
    return step("Drop the challenger", "It does worse, and doubles the work.", "Challenger");
  }
  if (rival) return step("Wait for the challenger", "Neither is clearly ahead yet.", "Challenger");
  return verdict("neutral", "Nothing for now", "Keep sending labels.");
}
