// Checkpoints to take and to roll back to, and the changes made to the model.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { manage } from "../api.js";
import { html, render } from "../dom.js";
import { count, moment, plural } from "../format.js";
import { card, dataTable, named, note, scroller } from "../parts.js";
import { describeChange, timeline } from "../timeline.js";

const { button, div, form, input, span } = html;
const NAME = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/;

export function checkpointsPanel(name, changed) {
  const status = actionStatus(changed);
  const title = input({ "aria-label": "Checkpoint name", placeholder: "Name", required: true });
  const taking = form({ class: "row", autocomplete: "off" }, title, button("Take checkpoint"));
  const listing = div({ class: "stack" });
  let [past, learned] = [null, 0];

  onSubmit(taking, async () => {
    const wanted = title.value.trim();
    if (!NAME.test(wanted)) {
      const rule = "up to 64 letters, digits and _ . -, and begins with a letter or digit";
      return status.say("problem", `Not done: a checkpoint's name has ${rule}.`);
    }
    const old = past.checkpoints.find((each) => each.name === wanted);
    const lost = old && `The copy saved at sample ${count(old.samples)} is lost for good.`;
    if (old && !(await confirmed(`Replace ${wanted}?`, "Replace", lost))) return;
    status.run("Saving", async () => {
      const { samples } = await manage(name, "PUT", `/checkpoints/${wanted}`);
      taking.reset();
      return `Saved ${wanted} at sample ${count(samples)}.`;
    });
  });

  listing.addEventListener("click", async ({ target }) => {
    if (!target.matches("button")) return;
    const checkpoint = past.checkpoints.find((each) => each.name === target.value);
    await changed(); // or the question would count from the last refresh
    const effects = rollbackEffects(checkpoint, learned, past.changes);
    if (!(await confirmed(`Roll back to ${checkpoint.name}?`, "Roll back", ...effects))) return;
    status.run("Rolling back", async () => {
      const state = await manage(name, "POST", "/rollback", { checkpoint: checkpoint.name });
      return `Rolled back to ${checkpoint.name}, at sample ${count(state.counters.samples)}.`;
    });
  });

  function update({ counters }, details) {
    [past, learned] = [timeline(details), counters.samples];
    const namedFirst = (one, other) => one.automatic - other.automatic || other.at - one.at;
    const rows = past.checkpoints.toSorted(namedFirst).map(checkpointRow);
    const table = scroller("Saved copies", dataTable(["Checkpoint", "Samples", ""], rows));
    render(listing, rows.length ? table : note("None yet. Take one before something risky."));
  }

  return { element: card("checkpoints", "Checkpoints", taking, status.element, listing), update };
}

function checkpointRow({ name, samples, at, undone }) {
  const action = button({ value: name, "aria-label": `Roll back to ${name}` }, "Roll back");
  return [dated(name, at, undone && "left by a rollback"), count(samples), action];
}

function rollbackEffects({ samples, at, undone }, now, changes) {
  const lost = changes.filter(
    (each) => each.at > at && !each.undone && ["settings", "promotion"].includes(each.change),
  );
  // The challenger counted its own samples, so across a promotion the two counts do not subtract.
  const isOtherModel = lost.some(({ change }) => change === "promotion");
  const since = isOtherModel || samples > now ? "all the samples" : `the ${plural(now - samples, "sample")}`;
  const forgotten = undone
    ? "This undoes an earlier rollback. Samples learned since that rollback are forgotten."
    : `It forgets ${since} learned since, good or bad, and any that arrive before you confirm.`;
  return [
    `The model goes from ${count(now)} samples to the ${count(samples)} it had on ${moment(at)}. ` +
      forgotten,
    lost.length > 0 && ["It also undoes: ", named(lost.map(describeChange).join("; ")), "."],
    "Pending ids stay, and sources do not send those samples again. " +
      "The model as it is now is saved first, so you can return to it.",
  ];
}

export function changes(_, details) {
  const row = (each) => [
    dated(describeChange(each), each.at, each.undone && "before a rollback"),
    count(each.samples),
  ];
  const rows = timeline(details).changes.toReversed().map(row);
  const table = scroller("Latest first", dataTable(["Change", "At sample"], rows));
  return card("changes", "Changes", rows.length ? table : note("None yet."));
}

const dated = (words, at, remark) => [
  named(words),
  span({ class: "note aside" }, moment(at), remark && `, ${remark}`),
];
