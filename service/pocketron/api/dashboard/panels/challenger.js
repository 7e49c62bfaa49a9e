// The champion beside its challenger, and starting, promoting and dropping one.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { fromJson, manage, toJson } from "../api.js";
import { html, render } from "../dom.js";
import { area, count, loss, percent, plural } from "../format.js";
import { card, dataTable, named, note } from "../parts.js";

const { button, div, form, p, textarea } = html;
// Without the model's own, a challenger would refuse its labels or answer another question.
const SHARED_SETTINGS = ["multiclass", "classes", "fields", "class_weight", "threshold"];
const FIGURES = [
  ["Errors", "errors", count],
  ["Accuracy", "accuracy", percent],
  ["Log loss", "log_loss", loss],
  ["AUC", "auc", area],
  ["Average precision", "average_precision", area],
];
const STANDINGS = {
  challenger: "The challenger is ahead",
  champion: "The champion is ahead",
  null: "Too close to call",
};

export function challengerPanel(name, changed) {
  const status = actionStatus(changed);
  const settings = textarea({ class: "json", rows: 2, "aria-label": "The challenger's settings" });
  const starting = form(
    { spellcheck: "false" },
    p(
      { class: "muted" },
      "Try other settings at no risk. A challenger starts empty, learns every new sample, ",
      "and serves none until you promote it.",
    ),
    settings,
    div({ class: "row" }, button("Start challenger")),
  );
  const [comparison, promote, drop] = [div({ class: "stack" }), button("Promote"), button("Drop")];
  const running = div({ class: "stack" }, comparison, div({ class: "row" }, promote, drop));
  let rival = null;

  const send = (working, done, request) =>
    status.run(working, () => manage(name, ...request()).then(() => done));

  onSubmit(starting, () =>
    send("Starting", "Started.", () => ["PUT", "/challenger", fromJson(settings.value)]),
  );
  promote.addEventListener("click", async () => {
    const agreed = await confirmed(
      "Promote the challenger?",
      "Promote",
      `${STANDINGS[rival.ahead]}. The challenger has learned ${plural(rival.samples, "sample")}.`,
      "It will serve from the next prediction on. The two swap places, so promoting again undoes it.",
    );
    if (agreed) send("Promoting", "Promoted.", () => ["POST", "/challenger/promote"]);
  });
  drop.addEventListener("click", async () => {
    const lost = `What it learned from ${plural(rival.samples, "sample")} is lost for good.`;
    const agreed = await confirmed("Drop the challenger?", "Drop", lost);
    if (agreed) send("Dropping", "Dropped.", () => ["DELETE", "/challenger"]);
  });

  function update({ config }, details) {
    rival = details.rival;
    [starting.hidden, running.hidden] = [rival !== null, rival === null];
    settings.defaultValue = toJson(suggested(config)); // which leaves alone what was typed
    promote.classList.toggle("primary", rival?.ahead === "challenger");
    render(comparison, rival && compared(config, rival));
  }

  return { element: card("challenger", "Challenger", starting, running, status.element), update };
}

function suggested(config) {
  const shared = SHARED_SETTINGS.filter((key) => config[key]).map((key) => [key, config[key]]);
  return { use: config.use === "blend" ? "auto" : "blend", ...Object.fromEntries(shared) };
}

function compared(config, { config: other, champion, challenger, ahead, refused }) {
  const measured = FIGURES.filter(([, key]) => champion[key] !== null).map(([title, key, format]) => [
    title,
    format(champion[key]),
    format(challenger[key]),
  ]);
  const differing = Object.keys(config)
    .map((key) => [key, toJson(config[key]), toJson(other[key])])
    .filter(([, one, another]) => one !== another)
    .map((row) => row.map(named));
  return [
    p({ class: "answer" }, STANDINGS[ahead]),
    dataTable(["", "Champion", "Challenger"], [...measured, ...differing]),
    note(
      `On the same latest ${plural(champion.samples, "sample")}. The champion is the one that serves.`,
      refused > 0 && ` The challenger could not take ${plural(refused, "sample")}.`,
    ),
  ];
}
