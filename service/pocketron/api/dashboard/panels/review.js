// The way to the review queue, and which answers go there as unsure.

import { actionStatus } from "../action.js";
import { html, render } from "../dom.js";
import { percent, plural } from "../format.js";
import { card, figures, note } from "../parts.js";
import { settingForm } from "./setting.js";

const { a, div, input, p } = html;

export function reviewPanel(name, changed) {
  const status = actionStatus(changed);
  const facts = div({ class: "contents" });
  const box = input({ type: "number", min: 0, max: 1, step: "any", placeholder: "never" });
  const least = settingForm(name, status, {
    setting: "min_probability",
    words: "Unsure below a probability of",
    box,
    read: () => (box.value ? box.valueAsNumber : null),
  });
  const link = a({ href: `#model=${name}&review` }, "review queue");
  const meaning = p({ class: "muted" }, "Predictions with ids that are flagged or unsure wait in the ", link, ".");

  function update(state, details) {
    status.follow(details);
    least.update(state);
    render(facts, state.metrics.unsure && doubts(state.metrics));
  }

  return { element: card("reviewing", "Review", meaning, facts, least.element, status.element), update };
}

function doubts({ served, sure, unsure }) {
  const accuracy = (title, { accuracy, samples }) => [title, percent(accuracy), `right, of ${plural(samples, "label")}`];
  return figures([
    ["Unsure", percent(served.recent_unsure), "of recent predictions"],
    accuracy("When sure", sure),
    accuracy("When unsure", unsure),
  ]);
}

/** Reviewed samples are no fair draw of the traffic. */
export function coverage({ metrics: { covers } }) {
  return (
    covers !== "all" &&
    card(
      "warnings",
      "What the figures cover",
      p(`Most recent labels were for ${covers} answers. The figures describe those, and not all traffic.`),
      note("To measure all of it, also label a few of the other answers, picked at random."),
    )
  );
}
