// Samples a second, from successive readings of a model's count.

const WINDOW_MS = 10_000;
const SHORTEST_MS = 500;

/** Gives a function that takes each reading and tells the rate, or null until there is one. */
export function rateMeter() {
  let readings = [];
  return (samples, now = performance.now()) => {
    // A count that fell belongs to a model that was replaced.
    readings = readings.filter((each) => now - each.at <= WINDOW_MS && each.samples <= samples);
    readings.push({ samples, at: now });
    const [first] = readings;
    return now - first.at < SHORTEST_MS ? null : (1000 * (samples - first.samples)) / (now - first.at);
  };
}
