// The ids that wait for their labels, and giving or correcting the label of one.

import { actionStatus, onSubmit } from "../action.js";
import { learn } from "../api.js";
import { html, render } from "../dom.js";
import { bytes, count, duration, percent, typedLabel } from "../format.js";
import { card, figures, named, note } from "../parts.js";

const { button, div, form, input, label } = html;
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
  const element = card("pending", "Pending ids", facts, controls, status.element);
  let labels = [];

  onSubmit(controls, () =>
    status.run("Sending", async () => {
      const sample = { id: id.value.trim(), y: typedLabel(y.value, labels), correct: correct.checked };
      const reply = await learn(name, [sample]); // a list, so that the reply names what went wrong
      if (reply.unknown_ids?.length) throw new Error("that id is not waiting, and is not remembered");
      if (reply.conflicting_ids?.length) throw new Error("that id has another label; tick the box to replace it");
      controls.reset();
      const done = reply.corrected_ids?.length ? "Corrected to " : reply.learned ? "Labelled as " : "It was already ";
      return [done, named(sample.y), "."];
    }),
  );

  function update(state, { pending }) {
    const { config } = state;
    labels = [...state.labels, ...(config.classes ?? [])];
    // Once shown it stays, since the id that last waited may yet need correcting.
    const isUsed = pending?.waiting || pending?.expired || config.pending_seconds || config.default_label !== null;
    element.hidden &&= !isUsed;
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
