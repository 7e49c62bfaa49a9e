// Which labels were served for which: as a matrix, or where that would not fit as a row each.

import { html } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { card, dataTable, named, note, scroller } from "../parts.js";

const { span, table, tbody, td, tfoot, th, thead, tr } = html;
const MOST_IN_MATRIX = 12;
const MOST_NAMED_COLUMNS = 3;
const LONGEST_ON_PHONE = 8;
const phone = matchMedia("(max-width: 600px)");

export function confusion({ metrics: { served } }) {
  const { counts, unanswered } = served.confusion;
  const classes = served.classes.map((each, index) => ({ ...each, index }));
  if (!classes.length) return card("confusion", "Confusion matrix", note("No labels yet."));
  const isWide = classes.length > 2 || classes.some(({ label }) => String(label).length > LONGEST_ON_PHONE);
  const [title, content, meaning] =
    classes.length > MOST_IN_MATRIX || (isWide && phone.matches)
      ? ["Labels", byLabel(classes, counts), `All ${classes.length}, with the lowest recall first.`]
      : ["Confusion matrix", matrix(classes, counts), "Rows are true labels, and columns the labels served."];
  const early = unanswered > 0 && ` ${plural(unanswered, "sample")} came before it could answer.`;
  return card("confusion", title, scroller("Counts", content), note(meaning, early));
}

function byLabel(classes, counts) {
  const row = (truth) => {
    const served = ({ index }) => (index === truth.index ? 0 : counts[truth.index][index]);
    const rival = classes.reduce((most, each) => (served(each) > served(most) ? each : most));
    const mistaken = [`${count(served(rival))} taken for `, named(rival.label)];
    const heading = [named(truth.label), served(rival) > 0 && span({ class: "note aside" }, mistaken)];
    return [heading, count(truth.samples), percent(truth.recall), percent(truth.precision)];
  };
  const worstFirst = classes.toSorted((one, other) => (one.recall ?? 2) - (other.recall ?? 2));
  return dataTable(["Label", "Samples", "Recall", "Precision"], worstFirst.map(row));
}

function matrix(classes, counts) {
  // Narrow columns have no room for names, so they go by the rows' numbers.
  const isNumbered = classes.length > MOST_NAMED_COLUMNS;
  const place = ({ index }) => span({ class: "muted" }, `#${index + 1} `);
  const cell = (truth, answer) => {
    const amount = counts[truth.index][answer.index];
    const kind = amount === 0 ? "none" : truth === answer ? "for" : "against";
    // The root lets rare confusions show.
    const share = Math.sqrt(amount / (truth.samples || 1));
    return td({ class: `cell ${kind}`, style: `--share: ${share}` }, count(amount));
  };
  const column = (each) => th({ scope: "col" }, isNumbered ? place(each) : named(each.label));
  const row = (truth) =>
    tr(
      th({ scope: "row" }, isNumbered && place(truth), named(truth.label)),
      classes.map((answer) => cell(truth, answer)),
      td(percent(truth.recall)),
    );
  return table(
    { class: isNumbered ? "matrix many" : "matrix", style: `--labels: ${classes.length}` },
    thead(tr(td(), classes.map(column), th({ scope: "col" }, "Recall"))),
    tbody(classes.map(row)),
    tfoot(tr(th({ scope: "row" }, "Precision"), classes.map((each) => td(percent(each.precision))))),
  );
}
