// The model's fields: their kinds, the features that each has made, and their usual and recent values.

import { html } from "../dom.js";
import { byName, number, plural, roundPercent } from "../format.js";
import { card, dataTable, named, note, scroller } from "../parts.js";

const { span } = html;
const CHANGES = { vanished: "vanished", unit: "changed its unit", kind: "changed its kind" };
export const MOST_FIELDS = 100;

export function fields({ fields, features, rare_fields: rare }) {
  const changedFirst = ([name, field], [otherName, other]) => !field.changed - !other.changed || byName(name, otherName);
  const entries = Object.entries(fields).sort(changedFirst);
  const hidden = rare && `${plural(rare, "field")} that under ten samples had can be seen with a review key. `;
  if (!entries.length) return card("fields", "Fields", note(hidden || "No fields yet."));
  const rows = entries.slice(0, MOST_FIELDS).map(row);
  return card(
    "fields",
    "Fields",
    scroller("Kinds", dataTable(["Field", "Usual", "Recent"], rows)),
    note(
      hidden,
      entries.length > MOST_FIELDS && `Only ${MOST_FIELDS} fields are listed. `,
      `${plural(features.count, "feature")} in all.`,
      features.full && " The table of features is full.",
      " A range holds the middle half of a number's values.",
    ),
  );
}

function row([name, { kind, features, usual, recent, changed }]) {
  const heading = [
    named(name),
    changed && span({ class: "tag bad" }, CHANGES[changed]),
    span({ class: "note aside" }, `${kind}, ${plural(features, "feature")}`),
  ];
  return [heading, typical(usual), typical(recent)];
}

function typical(look) {
  if (!look) return "–";
  const { present, kind, quartiles, common } = look;
  if (!present) return "absent";
  const values = quartiles && kind === "number" ? `${number(quartiles[0])} to ${number(quartiles[2])}` : common.join(", ");
  return [named(values || (kind ?? "other")), span({ class: "note aside" }, `in ${roundPercent(present)}`)];
}
