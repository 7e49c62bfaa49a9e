// The first screen's three questions, with their answers.

import { html, render } from "../dom.js";
import { advice } from "../verdicts/advice.js";
import { findings, quality, trouble } from "../verdicts/answers.js";

const { button, div, h2, p, section } = html;

export function verdictsPanel() {
  const element = div({ class: "verdicts contents" });

  element.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    const panel = document.querySelector(`section[aria-label="${target.value}"]`);
    panel.scrollIntoView({ block: "center" });
    panel.focus({ preventScroll: true });
  });

  function update(state, { history, rival }) {
    const found = findings(state, history);
    render(
      element,
      answerCard("Is it good?", quality(state, found)),
      answerCard("Is anything wrong?", trouble(state, found)),
      answerCard("What should I do?", advice(state, found, rival)),
    );
  }

  return { element, update };
}

function answerCard(question, { tone, answer, reason, panel }) {
  const link = panel && button({ class: "link", value: panel }, `Go to ${panel}`);
  return section(
    { class: "card", "aria-label": question },
    h2(question),
    p({ class: `answer status ${tone}` }, answer),
    p({ class: "muted" }, reason, " ", link),
  );
}
