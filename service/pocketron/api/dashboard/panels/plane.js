// For two numeric features: the line that each set of weights draws between the two labels.
//
// Lines are placed on scaled values, where the data lies around the origin, and the axes are
// marked in the user's units.

import { html, svg } from "../dom.js";
import { exact, number } from "../format.js";
import { card, keys, named, note } from "../parts.js";
import { roundStep, scale, ticks } from "./axis.js";
import { sides } from "./strongest.js";

const { div, span } = html;
const { g, line, rect } = svg;
const THREE_DEVIATIONS = 1.5; // in scaled units
export const PLANE_FEATURES = 6; // two numbers, and each one's `beyond=low` and `beyond=high`

const usedFields = ({ fields }) => Object.entries(fields).filter(([, each]) => each.features > 0);

/** The sets of weights whose lines are drawn: none, unless the model has such a plane. */
export function planeSets(state) {
  const numbers = usedFields(state).filter(([, { kind }]) => kind === "number");
  if (state.config.multiclass || state.features.count > PLANE_FEATURES || numbers.length !== 2) return [];
  return ["current", "pocket", ...["average", "linear"].filter((use) => use === state.use)];
}

export function plane(state, { lines: sets }) {
  if (!sets.length) return null;
  const names = usedFields(state).map(([name]) => name);
  const own = names.flatMap((name) => [name, `${name}.beyond=low`, `${name}.beyond=high`]);
  if (!Object.keys(sets[0].weights).every((feature) => own.includes(feature))) return null;
  const lines = sets.map((set) => boundary(set, names)).filter(({ offset }) => isFinite(offset));
  if (!lines.length) return card("plane", "Decision lines", note("The weights draw no line yet."));

  const reach = Math.max(THREE_DEVIATIONS, ...lines.map(({ offset }) => 1.5 * Math.abs(offset)));
  const place = ({ angle, offset }) => `scale(1 -1) rotate(${angle}) translate(${offset / reach})`;
  const served = lines.find(({ use }) => use === state.use);
  const [across, up] = names.map((name) => extent(name, sets, reach));
  // Outside its range a value counts as the edge, so the lines hold only within both ranges.
  const margins = [up.above, across.above, up.below, across.below].map((share) => `${100 * share}%`);
  const style = `clip-path: inset(${margins.join(" ")})`;
  const picture = svg.svg(
    { viewBox: "-1 -1 2 2", preserveAspectRatio: "none", role: "img", "aria-label": "The lines", style },
    served &&
      g(
        { transform: place(served) },
        rect({ class: "side for", x: 0, y: -2, width: 4, height: 4 }),
        rect({ class: "side against", x: -4, y: -2, width: 4, height: 4 }),
      ),
    lines.map((each) => line({ class: `line ${each.use}`, transform: place(each), y1: -2, y2: 2 })),
  );

  const [negative, positive] = sides(state);
  const patches = served ? [["for", "patch", positive], ["against", "patch", negative]] : [];
  return card(
    "plane",
    "Decision lines",
    div({ class: "frame" }, axis("up", names[1], up), picture, axis("across", names[0], across)),
    keys([...lines.map(({ use }) => [use, "swatch", use]), ...patches]),
    across.above + across.below + up.above + up.below > 0 &&
      note("A value outside the drawn part counts as its nearest edge."),
    state.use === "blend" && note("These are the perceptron's. The blend that serves can bend."),
  );
}

/** The direction of the positive side, in degrees, and how far that way the line lies. */
function boundary({ use, bias, strengths }, names) {
  const [across, up] = names.map((name) => strengths[name]);
  const angle = (Math.atan2(up, across) * 180) / Math.PI;
  return { use, angle, offset: -bias / Math.hypot(across, up) };
}

/** What an axis spans, and the shares of it that lie below and above the number's own range. */
function extent(name, sets, reach) {
  const known = sets.find(({ weights }) => weights[name]);
  const unit = known ? known.strengths[name] / known.weights[name] : 1;
  const center = (known ?? sets[0]).centers[name];
  const range = [center - reach * unit, center + reach * unit];
  const share = scale(range, [0, 1]);
  const [low, high] = Object.hasOwn(sets[0].ranges, name) ? sets[0].ranges[name] : range;
  return { center, range, share, below: Math.max(share(low), 0), above: Math.max(1 - share(high), 0) };
}

function axis(direction, name, { center, range, share }) {
  const step = roundStep(range[1] - range[0], 5);
  // Three digits cannot tell the marks apart when the spread is small beside the centre.
  const format = Math.abs(center) > 50 * step ? exact : number;
  const mark = (value) => span({ class: "mark", style: `--share: ${share(value)}` }, format(value));
  return div({ class: `axis ${direction}` }, named(name), ticks(range, step).map(mark));
}
