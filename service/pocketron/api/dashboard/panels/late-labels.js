// The ids that wait for their labels, and giving or correcting the label of one.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { learn } from "../api.js";
import { html, render } from "../dom.js";
import { bytes, count, duration, percent } from "../format.js";
import { meantLabel, typedLabel } from "../labels.js";
import { card, figures, named, note } from "../parts.js";
import { settingForm } from "./setting.js";

const { button, div, form, input, label, p } = html;
const NEARLY_FULL = 0.8;

export function pendingPanel(name, changed) {
  const [status, facts] = [actionStatus(changed), div({ class: "stack" })];
  const box = (words) => input({ "aria-label": words, placeholder: words, required: true });
  const [id, y, correct] = [box("Id"), box("Its label"), input({ type: "checkbox" })];
  const controls = form(
    { class: "row", autocomplete: "off", spellcheck: "false", autocapitalize: "off" },
    id,
    y,
    label(correct, "Replace a label that it has"),
    button("Send label"),
  );
  const silence = input({ placeholder: "none", spellcheck: "false", autocapitalize: "off" });
  const byDefault = settingForm(name, status, {
    setting: "default_label",
    words: "Default label",
    box: silence,
    read: readDefault,
  });
  const element = card("pending", "Pending ids", facts, controls, byDefault.element, status.element);
  let state = null;

  async function readDefault() {
    const label = silence.value.trim() ? typedLabel(silence.value, state) : null;
    const effect = label === null ? "dropped" : ["learned as ", named(label)];
    const question = p("From now on, a prediction with an id that gets no label is ", effect, ".");
    return (await confirmed("Set the default label?", "Set", question)) ? label : undefined;
  }

  onSubmit(controls, () =>
    status.run("Sending", async () => {
      const sample = { id: id.value.trim(), y: await meantLabel(y.value, state), correct: correct.checked };
      if (sample.y === null) return null;
      const reply = await learn(name, [sample]); // a list, so that the reply names what went wrong
      if (reply.unknown_ids?.length) throw new Error("that id is not waiting, and is not remembered");
      if (reply.conflicting_ids?.length) throw new Error("that id has another label; tick the box to replace it");
      controls.reset();
      const done = reply.corrected_ids?.length ? "Corrected to " : reply.learned ? "Labelled as " : "It was already ";
      return [done, named(sample.y), "."];
    }),
  );

  function update(latest, { pending }) {
    state = latest;
    const { config, verdicts } = state;
    byDefault.update(state);
    // Once shown it stays, since the id that last waited may yet need correcting.
    const isUsed = pending?.waiting || pending?.expired || config.pending_seconds || config.default_label !== null;
    element.hidden &&= !isUsed && verdicts.advice.about !== "pending";
    const wait = config.pending_seconds ? `after ${duration(config.pending_seconds)}` : "in time";
    const taken = pending && pending.bytes / pending.room_bytes;
    const turn = pending?.turn_after;
    const turns = [
      ["Before their turn", count(pending?.before_turn), "are not learned yet"],
      ["Turn after", duration(turn?.seconds), turn ? `${count(turn.predictions)} predictions` : "no report has come"],
    ];
    render(
      facts,
      figures([
        ["Waiting", count(pending?.waiting), "for their labels"],
        ["Oldest", duration(pending?.oldest_seconds), "since its prediction"],
        ...(config.default_label === null ? [] : turns),
        ["Expired", count(pending?.expired), "got no label in time"],
        ["Room used", percent(taken), pending && `${bytes(pending.bytes)} of ${bytes(pending.room_bytes)}`],
      ]),
      taken > NEARLY_FULL &&
        div({ class: "problem" }, "The room for waiting ids is nearly full. Shorten the wait, or give it more."),
      config.default_label === null
        ? note(`An id with no label ${wait} is dropped.`)
        : note("An id with no report by its turn counts as ", named(config.default_label), ". A later one is still learned."),
    );
  }

  element.hidden = true;
  return { element, update };
}
