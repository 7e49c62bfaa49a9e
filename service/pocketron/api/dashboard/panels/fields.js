// The model's fields, with their kinds and the features that each has made.

import { html } from "../dom.js";
import { count, plural } from "../format.js";
import { card, named, note, scroller } from "../parts.js";

const { table, tbody, td, th, thead, tr } = html;
const { compare } = new Intl.Collator("en", { numeric: true });

export function fields({ fields, features }, most) {
  const entries = Object.entries(fields).sort(([one], [other]) => compare(one, other));
  if (!entries.length) return card("fields", "Fields", note("No fields yet."));
  const head = tr(["Field", "Kind", "Features"].map((title) => th({ scope: "col" }, title)));
  const row = ([name, field]) =>
    tr(th({ scope: "row" }, named(name)), td(field.kind), td(count(field.features)));
  return card(
    "fields",
    "Fields",
    scroller("Kinds", table(thead(head), tbody(entries.slice(0, most).map(row)))),
    note(
      entries.length > most && `Only ${most} fields are listed. `,
      `${plural(features.count, "feature")} in all.`,
      features.full && " The table is full, so new ones share hashed slots.",
    ),
  );
}
