// One decision as it was made: the answer, the sample's fields, and the reasons.

import { toJson } from "../api.js";
import { html } from "../dom.js";
import { moment, percent, plural } from "../format.js";
import { knownLabels, takesNewLabels } from "../labels.js";
import { bars, largest, named, note } from "../parts.js";

const { button, dd, div, dl, dt, h3, kbd, p, span } = html;
const MOST_FIELDS = 200;

export function answer(state, { id, at, label, probability, y, flagged, unsure }) {
  const of = state.config.multiclass ? "likely" : ["likely ", named(state.positive ?? "positive")];
  const tag = (tone, words) => span({ class: `tag ${tone}` }, words);
  return [
    p(
      { class: "answer" },
      named(id),
      flagged && tag("bad", "flagged"),
      unsure && tag("warning", "unsure"),
      y !== null && tag("good", ["labelled ", named(y)]),
    ),
    p(
      { class: "muted" },
      label === null ? "It got no answer" : ["Answered ", html.b(named(label))],
      at && ` on ${moment(Date.parse(at))}`,
      probability !== null && [", as ", html.b(percent(probability)), " ", of],
      ".",
    ),
  ];
}

export function evidence(state, { x, label, reasons }) {
  const fields = Object.entries(x ?? {});
  const field = ([name, value]) => div(dt(named(name)), dd(named(spelled(value))));
  const parts = Object.entries(reasons ?? {}).sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]));
  return [
    div(
      h3("Fields"),
      dl({ class: "sample" }, fields.slice(0, MOST_FIELDS).map(field)),
      fields.length > MOST_FIELDS && note(`And ${plural(fields.length - MOST_FIELDS, "other")}.`),
    ),
    div(
      h3("Reasons at the time"),
      bars(parts, largest(parts)),
      parts.length
        ? note("Above 0 is toward ", named(state.config.multiclass ? label : state.positive), ".")
        : note(reasons ? "None of its features had any weight." : "They are kept only for flagged and unsure answers."),
    ),
  ];
}

export const spelled = (value) => (typeof value === "string" ? value : toJson(value));

/** Two labels keep their keys from one decision to the next. Of many, the likeliest are offered. */
export function offered(state, { label, probabilities }) {
  if (!state.config.multiclass) return knownLabels(state).map((known) => ({ label: known }));
  return probabilities ?? (label === null ? [] : [{ label }]);
}

export const hasOtherLabels = (state) => state.config.multiclass || takesNewLabels(state);

export function labelButton({ label, probability }, place) {
  return button(
    { value: place, "aria-label": String(label), "aria-keyshortcuts": place + 1 },
    kbd(place + 1),
    named(label),
    probability !== undefined && span({ class: "note" }, percent(probability)),
  );
}
