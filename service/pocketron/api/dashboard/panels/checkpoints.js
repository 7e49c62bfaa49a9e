// Checkpoints to take, to drop and to roll back to, and the changes made to the model.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { get, manage } from "../api.js";
import { html, render } from "../dom.js";
import { count, moment, plural } from "../format.js";
import { card, dataTable, named, note, scroller } from "../parts.js";
import { describeChange, timeline } from "../timeline.js";
import { preview } from "./preview.js";

const { button, div, form, input, p, span } = html;
const NAME = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/;
const TOUCH_MS = 10_000; // for which the rows hold still after a touch, since a finger cannot hover

const isThinned = ({ name }) => /^auto-\d/.test(name);
const isUndo = ({ name, automatic }) => automatic && name.startsWith("before-rollback-");

export function checkpointsPanel(name, changed) {
  const status = actionStatus(changed);
  const title = input({ "aria-label": "Checkpoint name", placeholder: "Name", required: true });
  const taking = form({ class: "row", autocomplete: "off" }, title, button("Take checkpoint"));
  const listing = div({ class: "stack" });
  let [past, thinned, touchedAt] = [null, [], -Infinity];

  const take = (wanted) =>
    status.run("Saving", async () => {
      const old = past.checkpoints.find((each) => each.name === wanted);
      const lost = old && p(`The copy saved at sample ${count(old.samples)} is lost for good.`);
      if (old && !(await confirmed(`Replace ${wanted}?`, "Replace", lost))) return null;
      const { samples } = await manage(name, "PUT", `/checkpoints/${wanted}`);
      taking.reset();
      return `Saved ${wanted} at sample ${count(samples)}.`;
    });

  async function drop(checkpoint) {
    const lost = p(`The copy saved at sample ${count(checkpoint.samples)} is lost for good.`);
    if (!(await confirmed(`Drop ${checkpoint.name}?`, "Drop", lost))) return null;
    await manage(name, "DELETE", `/checkpoints/${checkpoint.name}`);
    return `Dropped ${checkpoint.name}.`;
  }

  async function rollBack(checkpoint) {
    // Under traffic it could be thinned out while the question is open.
    const keep = (keep) =>
      isThinned(checkpoint) &&
      checkpoint.automatic &&
      manage(name, "PATCH", `/checkpoints/${checkpoint.name}`, { query: { keep } });
    await keep(true);
    try {
      const [now, then] = await Promise.all([
        get(name, "", { fields: 0 }),
        get(name, "/preview", { checkpoint: checkpoint.name }),
        changed(),
      ]);
      const effects = rollbackEffects(checkpoint, now, then, past.changes);
      const question = isUndo(checkpoint) ? ["Undo the rollback?", "Undo"] : [`Roll back to ${checkpoint.name}?`, "Roll back"];
      if (!(await confirmed(...question, effects))) return null;
      const state = await manage(name, "POST", "/rollback", { body: { checkpoint: checkpoint.name } });
      const done = isUndo(checkpoint) ? "Undone. It is back" : `Rolled back to ${checkpoint.name},`;
      return `${done} at sample ${count(state.counters.samples)}.`;
    } finally {
      await Promise.allSettled([keep(false)]);
    }
  }

  onSubmit(taking, () => {
    const rule = "up to 64 letters, digits and _ . -, and begins with a letter or digit";
    if (NAME.test(title.value.trim())) take(title.value.trim());
    else status.say("problem", `Not done: a checkpoint's name has ${rule}.`);
  });
  listing.addEventListener("pointerdown", ({ pointerType }) => {
    if (pointerType === "touch") touchedAt = performance.now();
  });
  listing.addEventListener("click", ({ target }) => {
    const checkpoint = past.checkpoints.find((each) => each.name === target.value);
    if (!checkpoint || !target.matches("button")) return;
    if (target.name === "drop") status.run("Dropping", () => drop(checkpoint));
    else status.run("Rolling back", () => rollBack(checkpoint));
  });

  function update(_, details) {
    past = timeline(details);
    status.follow(details);
    const latestFirst = past.checkpoints.toSorted((one, other) => other.at - one.at);
    const isInUse = listing.matches(":hover, :has(:focus-visible)") || status.isBusy();
    const isHeld = thinned.length && (isInUse || performance.now() < touchedAt + TOUCH_MS);
    const asNow = (old) => latestFirst.find(({ name }) => name === old.name) ?? { ...old, gone: true };
    thinned = isHeld ? thinned.map(asNow) : latestFirst.filter(isThinned);
    const others = latestFirst.filter((each) => !isThinned(each));
    const rows = [...others.sort((one, other) => one.automatic - other.automatic), ...thinned];
    const areOfOthers = details.serving !== null && rows.some(({ model }) => model !== null && model !== details.serving);
    const whose = ({ model }) =>
      areOfOthers && model !== null && `of model ${model}, which ${model === details.serving ? "serves now" : "no longer serves"}`;
    const table = dataTable(["Checkpoint", "Samples", ""], rows.map((row) => checkpointRow(row, whose(row))));
    const none = note("None yet. Take one before something risky.");
    render(listing, rows.length ? scroller("Saved copies", table) : none);
  }

  const element = card("checkpoints", "Checkpoints", taking, listing, status.element);
  return { element, update };
}

function checkpointRow(checkpoint, whose) {
  const { name, samples, at, undone, automatic, gone } = checkpoint;
  const action = (words, more) => button({ value: name, disabled: gone, ...more }, words);
  const actions = div(
    { class: "actions" },
    !automatic && action("Drop", { name: "drop", "aria-label": `Drop ${name}` }),
    isUndo(checkpoint)
      ? action("Undo", { "aria-label": `Undo the rollback of ${moment(at)}` })
      : action(gone ? "Gone" : "Roll back", { "aria-label": `Roll back to ${name}` }),
  );
  return [dated(name, at, whose, undone && "left by a rollback"), count(samples), actions];
}

function rollbackEffects({ samples, at, undone }, now, then, changes) {
  const since = changes.filter((each) => each.at > at && !each.undone);
  const promotions = since.filter(({ change }) => change === "promotion");
  const relabelled = since.filter(({ change }) => change === "label dropped");
  // The challenger counted its own samples, so across a promotion the two counts do not subtract.
  const more = now.counters.samples - samples;
  const lost = promotions.length || more < 0 ? "all the samples" : `the ${plural(more, "sample")}`;
  const forgotten = undone
    ? "This undoes an earlier rollback. Samples learned since that rollback are forgotten."
    : `It forgets ${lost} learned since, good or bad, and any that arrive before you confirm.`;
  return [
    p(`The model goes back to how it was on ${moment(at)}. ${forgotten}`),
    promotions.length > 0 &&
      p(
        `It undoes the promotion of ${moment(promotions[0].at)}: the model that served before that ` +
          "serves again. The challenger stays as it is.",
      ),
    relabelled.length > 0 && p("It also undoes: ", named(relabelled.map(describeChange).join("; ")), "."),
    preview(now, then),
    p(
      "Pending ids stay, and sources do not send those samples again. " +
        "The model as it is now is saved first, so you can return to it.",
    ),
  ];
}

export function changes(_, details) {
  const remark = ({ key, undone }) => [key && `by ${key}`, undone && "before a rollback"];
  const row = (each) => [dated(describeChange(each), each.at, ...remark(each)), count(each.samples)];
  const rows = timeline(details).changes.toReversed().map(row);
  const table = scroller("Latest first", dataTable(["Change", "At sample"], rows));
  return card("changes", "Changes", rows.length ? table : note("None yet."));
}

const dated = (words, at, ...remarks) => [
  named(words),
  span({ class: "note aside" }, [moment(at), ...remarks].filter(Boolean).join(", ")),
];
