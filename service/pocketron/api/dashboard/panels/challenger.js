// The champion beside its challenger, and starting, promoting and dropping one.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { get, manage } from "../api.js";
import { html, render } from "../dom.js";
import { area, count, loss, percent, plural } from "../format.js";
import { card, dataTable, note } from "../parts.js";
import { differences, preview } from "./preview.js";
import { followed, settingsForm } from "./settings-form.js";

const { button, div, form, p } = html;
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
const ENDINGS = { promotion: "promoted", "challenger dropped": "dropped" };
const SWAPPED = "Already promoted: this challenger served before. Promoting it swaps the two back.";

export function challengerPanel(name, changed) {
  const [status, settings] = [actionStatus(changed), settingsForm()];
  const starting = form(
    p(
      { class: "muted" },
      "Try other settings at no risk. A challenger starts empty, learns every new sample, ",
      "and serves none until you promote it.",
    ),
    settings.element,
    div({ class: "row" }, button("Start challenger")),
  );
  const [comparison, promote, drop] = [div({ class: "stack" }), button("Promote"), button("Drop")];
  const running = div({ class: "stack" }, comparison, div({ class: "row" }, promote, drop));
  let rival = null;
  let latest = null; // change that started, promoted or dropped a challenger

  onSubmit(starting, () =>
    status.run("Starting", async () => {
      await manage(name, "PUT", "/challenger", { body: settings.read() });
      starting.reset();
      return "Started.";
    }),
  );
  promote.addEventListener("click", () =>
    end("Promoting", async () => {
      const { id, ahead, obstacle } = rival;
      const isSwapBack = latest?.change === "promotion";
      const [now, then] = await Promise.all([get(name, "", { fields: 0 }), get(name, "/preview")]);
      const agreed = await confirmed(
        "Promote the challenger?",
        obstacle ? "Promote anyway" : "Promote",
        isSwapBack && p(SWAPPED),
        obstacle ? p({ class: "problem" }, unfit(obstacle)) : p(`${STANDINGS[ahead]}.`),
        p("The challenger serves from the next prediction on, and the champion takes its place."),
        preview(now, then),
      );
      if (!agreed) return null;
      const query = { challenger: id, force: obstacle !== null };
      await manage(name, "POST", "/challenger/promote", { query });
      return "Promoted.";
    }),
  );
  drop.addEventListener("click", () =>
    end("Dropping", async () => {
      const { id, samples } = rival;
      const lost = p(`What it learned from ${plural(samples, "sample")} is lost for good.`);
      if (!(await confirmed("Drop the challenger?", "Drop", lost))) return null;
      await manage(name, "DELETE", "/challenger", { query: { challenger: id } });
      return "Dropped.";
    }),
  );

  /** Someone else may have promoted or dropped this challenger first. */
  function end(working, work) {
    const since = latest?.time ?? "";
    const explain = async (error) => {
      if (error.status !== 404 && error.status !== 409) throw error;
      const { changes } = await get(name, "/history");
      const ending = changes.find(({ change, time }) => change in ENDINGS && time > since);
      throw ending ? new Error(`that challenger was already ${ENDINGS[ending.change]}`) : error;
    };
    status.run(working, () => work().catch(explain));
  }

  function update(state, details) {
    rival = details.rival;
    latest = details.history.changes.findLast(({ change }) => change === "challenger" || change in ENDINGS);
    status.follow(details);
    settings.update(state);
    [starting.hidden, running.hidden] = [rival !== null, rival === null];
    promote.classList.toggle("primary", rival?.ahead === "challenger");
    render(comparison, rival && [latest?.change === "promotion" && p({ class: "muted" }, SWAPPED), compared(state.config, rival)]);
  }

  return { element: card("challenger", "Challenger", starting, running, status.element), update };
}

const unfit = (obstacle) => `It is not fit to serve: ${obstacle}.`;

function compared(config, { config: other, champion, challenger, ahead, refused, obstacle, own }) {
  const measured = FIGURES.filter(([, key]) => champion[key] !== null).map(([title, key, format]) => [
    title,
    format(champion[key]),
    format(challenger[key]),
  ]);
  return [
    p({ class: "answer" }, obstacle ? unfit(obstacle) : STANDINGS[ahead]),
    dataTable(["", "Champion", "Challenger"], [...measured, ...differences(config, { ...other, ...followed(config, own) })]),
    note(
      `On the same latest ${plural(champion.samples, "sample")}. The champion is the one that serves.`,
      refused > 0 && ` The challenger could not take ${plural(refused, "sample")}.`,
    ),
  ];
}
