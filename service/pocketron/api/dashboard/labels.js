// Labels that a person types.

import { confirmed } from "./action.js";
import { html } from "./dom.js";
import { named } from "./parts.js";

const MOST_NAMED = 12;

/** Of two, the negative one first. Some may have had no sample yet. */
export const knownLabels = ({ metrics }) => metrics.served.confusion.labels;

export const takesNewLabels = (state) =>
  !state.config.classes && (state.config.multiclass || knownLabels(state).length < 2);

/** An integer or a boolean if it reads as one, unless the model's labels are strings. */
export function typedLabel(typed, state) {
  const text = typed.trim();
  const known = knownLabels(state);
  if (!text) throw new Error("type a label first");
  if (known.some((label) => typeof label === "string")) return text;
  if (/^(0|-?[1-9]\d{0,17})$/.test(text)) return BigInt(text);
  return /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : text;
}

/** Resolves to the label, or to null if it is new to the model and the user did not mean that. */
export async function meantLabel(typed, state) {
  const label = typedLabel(typed, state);
  const known = knownLabels(state);
  if (!takesNewLabels(state) || known.some((other) => isSame(other, label))) return label;
  const names = known.slice(0, MOST_NAMED).join(", ") + (known.length > MOST_NAMED ? " and more" : "");
  const others = known.length > 0 && [" It knows ", named(names), "."];
  const effect = html.p("The model has never had the label ", named(label), ".", others);
  return (await confirmed("Add a new label?", "Add label", effect)) ? label : null;
}

/** As on the server, true is 1 and false is 0. */
export function isSame(one, other) {
  const identity = (label) => String(label).replace(/^true$/, "1").replace(/^false$/, "0");
  return identity(one) === identity(other);
}
