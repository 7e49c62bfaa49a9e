// A model's checkpoints and changes in time, and which of them a rollback has left behind.

/** Both lists, oldest first. Each entry gains its time `at`, and whether it is `undone`. */
export function timeline({ history, checkpoints: listed }) {
  const checkpoints = listed.map((each) => ({ ...each, at: takenAt(each) }));
  const changes = history.changes.map((each) => ({ ...each, at: Date.parse(each.time) }));
  const gaps = [];
  const isUndone = ({ at }) => gaps.some(([from, to]) => from < at && at < to);
  // The latest first, since a rollback can itself be undone.
  for (const change of changes.filter(({ change }) => change === "rollback").reverse()) {
    const target = checkpoints.find(({ name, at }) => name === change.detail && at <= change.at);
    if (target && !isUndone(change)) gaps.push([target.at, change.at]);
    change.wentTo = target?.samples;
  }
  const marked = (entries) => entries.map((each) => ({ ...each, undone: each.abandoned || isUndone(each) }));
  return { checkpoints: marked(checkpoints), changes: marked(changes) };
}

/** What a rollback leaves is stored after it, but named for the moment before. */
function takenAt({ name, taken, automatic }) {
  const moment = automatic && name.match(/^before-rollback-(\d+)$/);
  return moment ? Number(moment[1]) : Date.parse(taken);
}

/** Those that belong on the curve, as `{ sample, kind, words }`. */
export function marks({ checkpoints, changes }, { counters: { samples: life } }) {
  const ofCheckpoint = ({ name, samples, automatic }) => ({
    sample: samples,
    kind: automatic ? "checkpoint automatic" : "checkpoint",
    words: `checkpoint ${name}`,
  });
  const ofChange = (each) => ({
    sample: each.change === "rollback" ? each.wentTo : each.samples,
    kind: "change",
    words: describeChange(each),
  });
  const stands = ({ undone, change }) => !undone && change !== "checkpoint";
  const all = [checkpoints.filter(stands).map(ofCheckpoint), changes.filter(stands).map(ofChange)];
  return all.flat().filter(({ sample }) => sample <= life);
}

export function describeChange({ change, detail }) {
  const words = { rollback: "rollback to", challenger: "challenger started" }[change] ?? change;
  return `${words} ${detail}`.trim();
}
