// The model's fields, with their kinds and the features that each has made.

import { byName, count, plural } from "../format.js";
import { card, dataTable, named, note, scroller } from "../parts.js";

export const MOST_FIELDS = 100;

export function fields({ fields, features, rare_fields: rare }) {
  const entries = Object.entries(fields).sort(([one], [other]) => byName(one, other));
  const hidden = rare && `${plural(rare, "field")} that under ten samples had can be seen with a review key. `;
  if (!entries.length) return card("fields", "Fields", note(hidden || "No fields yet."));
  const row = ([name, field]) => [named(name), field.kind, count(field.features)];
  const rows = entries.slice(0, MOST_FIELDS).map(row);
  return card(
    "fields",
    "Fields",
    scroller("Kinds", dataTable(["Field", "Kind", "Features"], rows)),
    note(
      hidden,
      entries.length > MOST_FIELDS && `Only ${MOST_FIELDS} fields are listed. `,
      `${plural(features.count, "feature")} in all.`,
      features.full && " The table of features is full.",
    ),
  );
}
