// The confusion matrix of what was served, with each label's recall and precision.

import { html } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { card, named, note, scroller } from "../parts.js";

const { table, tbody, td, tfoot, th, thead, tr } = html;
const MOST_LABELS = 16;

export function confusion({ metrics: { served } }) {
  const { counts, unanswered } = served.confusion;
  const all = served.classes.map((each, index) => ({ ...each, index }));
  if (!all.length) return card("confusion", "Confusion matrix", note("No labels yet."));
  const commonest = all.toSorted((one, other) => other.samples - one.samples).slice(0, MOST_LABELS);
  const classes = all.filter((each) => commonest.includes(each));

  const cell = (truth, answer) => {
    const amount = counts[truth.index][answer.index];
    const kind = amount === 0 ? "none" : truth === answer ? "for" : "against";
    // The root lets rare confusions show.
    const share = Math.sqrt(amount / (truth.samples || 1));
    return td({ class: `cell ${kind}`, style: `--share: ${share}` }, count(amount));
  };
  const heading = (scope, { label }) => th({ scope }, named(label));
  const row = (truth) =>
    tr(
      heading("row", truth),
      classes.map((answer) => cell(truth, answer)),
      td(percent(truth.recall)),
    );
  const matrix = table(
    { class: classes.length > 4 && "many", style: `--labels: ${classes.length}` },
    thead(tr(td(), classes.map((each) => heading("col", each)), th({ scope: "col" }, "Recall"))),
    tbody(classes.map(row)),
    tfoot(tr(th({ scope: "row" }, "Precision"), classes.map((each) => td(percent(each.precision))))),
  );
  return card(
    "confusion",
    "Confusion matrix",
    scroller("Counts", matrix),
    note(
      "Rows are true labels, and columns the labels served.",
      all.length > classes.length && ` These are the ${classes.length} commonest of ${all.length}.`,
      unanswered > 0 && ` ${plural(unanswered, "sample")} came before it could answer.`,
    ),
  );
}
