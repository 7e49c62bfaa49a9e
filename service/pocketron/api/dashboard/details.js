// Fetches what a model's page shows besides its state.

import { get } from "./api.js";
import { PLANE_FEATURES, planeSets } from "./panels/plane.js";
import { strongestCount } from "./panels/strongest.js";

const MOST_CHANGES = 100; // that a history lists

/** What only the store knows stays as it was `before` while the store is away. */
export async function getDetails(name, state, before = { checkpoints: [], serving: null, pending: null }) {
  const fromStore = (part, last) =>
    state.stale ? last : get(name, part).catch(unless(503, last));
  const [history, weights, lines, table, { checkpoints, serving }, pending] = await Promise.all([
    get(name, "/history"),
    get(name, "/weights", { top: strongestCount(state), each_way: true }),
    Promise.all(planeSets(state).map((use) => get(name, "/weights", { use, top: PLANE_FEATURES }))),
    !state.config.multiclass && get(name, "/thresholds"),
    fromStore("/checkpoints", before),
    fromStore("/pending", before.pending),
  ]);
  const rival = mayHaveChallenger(history) ? await get(name, "/challenger").catch(unless(404)) : null;
  // It differs after any change that could make an earlier outcome or prediction untrue.
  const epoch = history.changes.findLast(({ change }) => change !== "checkpoint")?.time;
  return { history, weights, lines, thresholds: table.thresholds, checkpoints, serving, pending, rival, epoch };
}

/** Asking regardless would fill the server's figures with 404s. */
function mayHaveChallenger({ changes }) {
  const last = changes.findLast(({ change }) => change.startsWith("challenger"));
  return last ? last.change === "challenger" : changes.length >= MOST_CHANGES;
}

const unless = (status, fallback = null) => (error) => {
  if (error.status === status) return fallback;
  throw error;
};
