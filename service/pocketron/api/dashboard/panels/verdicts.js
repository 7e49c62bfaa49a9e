// The first screen's three questions, with the server's answers.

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

export function verdictsPanel() {
  const element = div({ class: "verdicts contents" });

  element.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    const panel = document.querySelector(`section[aria-label="${target.value}"]`);
    panel?.scrollIntoView({ block: "center" });
    panel?.focus({ preventScroll: true });
  });

  const update = ({ verdicts }) =>
    render(element, Object.entries(QUESTIONS).map(([key, words]) => answerCard(words, verdicts[key])));

  return { element, update };
}

function answerCard(question, { tone, answer, reason, about }) {
  const panel = tone === "step" && PANELS[about];
  return section(
    { class: tone === "bad" ? "card alarm" : "card", "aria-label": question },
    h2(question),
    p({ class: `answer status ${tone}` }, answer),
    p({ class: "muted" }, reason, " ", panel && button({ class: "link", value: panel }, `Go to ${panel}`)),
  );
}
