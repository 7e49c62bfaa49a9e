// The first screen's three questions, with the server's answers, and accepting a change that was found.

import { actionStatus, confirmed } from "../action.js";
import { manage } from "../api.js";
import { html, render } from "../dom.js";

const { button, div, h2, p, section } = html;
const QUESTIONS = { quality: "Is it good?", trouble: "Is anything wrong?", advice: "What should I do?" };
const PANELS = {
  challenger: "Challenger",
  checkpoints: "Checkpoints",
  fields: "Fields",
  pending: "Pending ids",
  threshold: "Threshold",
  warnings: "Warnings",
};

export function verdictsPanel(name, changed) {
  const status = actionStatus(changed);
  const accept = button("Accept the change");
  const cards = Object.entries(QUESTIONS).map(([key, question]) => {
    const answer = div({ class: "contents" });
    const controls = key === "trouble" && [accept, status.element];
    return { key, answer, card: section({ class: "card", "aria-label": question }, h2(question), answer, controls) };
  });
  const element = div({ class: "verdicts contents" }, cards.map(({ card }) => card));
  let trouble = null;

  element.addEventListener("click", ({ target }) => {
    if (!target.matches(".link")) return;
    const panel = document.querySelector(`section[aria-label="${target.value}"]`);
    panel?.scrollIntoView({ block: "center" });
    (panel?.querySelector(".setting input") ?? panel)?.focus({ preventScroll: true });
  });
  accept.addEventListener("click", () =>
    status.run("Accepting", async () => {
      const effect = p("Accept it only if it is real. The model keeps what it has learned, and all that was found is cleared.");
      if (!(await confirmed("Accept the change?", "Accept", p(trouble.reason), effect))) return null;
      await manage(name, "POST", "/accept");
      return "Accepted.";
    }),
  );

  function update({ verdicts }, details) {
    status.follow(details);
    if (verdicts.can_accept && accept.hidden && !status.isBusy()) status.say(); // this is a new one
    trouble = verdicts.trouble;
    accept.hidden = !verdicts.can_accept;
    for (const { key, answer, card } of cards) {
      card.classList.toggle("alarm", verdicts[key].tone === "bad");
      render(answer, told(verdicts[key]));
    }
  }

  return { element, update };
}

function told({ tone, answer, reason, about }) {
  const panel = tone === "step" && PANELS[about];
  return [
    p({ class: `answer status ${tone}` }, answer),
    p({ class: "muted" }, reason, " ", panel && button({ class: "link", value: panel }, `Go to ${panel}`)),
  ];
}
