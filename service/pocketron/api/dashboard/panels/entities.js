// The histories that a model keeps of cards, users and the like, and forgetting one.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { endingIn, manage } from "../api.js";
import { html, render } from "../dom.js";
import { count } from "../format.js";
import { card, dataTable, named, note } from "../parts.js";
import { settingForm } from "./setting.js";

const { button, div, form, input, option, p, select } = html;

export function entitiesPanel(name, changed) {
  const [status, facts] = [actionStatus(changed), div({ class: "stack" })];
  const field = select({ "aria-label": "Entity field" });
  const value = input({ "aria-label": "Value to forget", placeholder: "Value", required: true });
  const controls = form({ class: "row", autocomplete: "off" }, field, value, button("Forget"));
  const seconds = input({ type: "number", min: 0, step: "any", required: true });
  const delay = settingForm(name, status, {
    setting: "history_delay",
    words: "Seconds before a sample's own label enters its history",
    box: seconds,
    read: () => seconds.valueAsNumber,
  });
  const element = card("entities", "Entities", facts, controls, delay.element, status.element);

  onSubmit(controls, () =>
    status.run("Forgetting", async () => {
      const path = endingIn(endingIn("/entities", field.value), value.value);
      const lost = p("The history and the samples of ", named(value.value), " are lost for good. No rollback brings them back.");
      if (!(await confirmed("Forget this value?", "Forget", lost))) return null;
      const { forgotten } = await manage(name, "DELETE", path);
      if (!forgotten) throw new Error("that value has no history");
      value.value = "";
      return "Forgotten.";
    }),
  );

  function update(state) {
    const { entities } = state;
    delay.update(state);
    element.hidden = !entities;
    if (!entities) return;
    const { fields, held, pairs, max_entities: most, numbers, time_field: time } = entities;
    render(field, Object.keys(fields).map((each) => option({ value: each }, each)));
    const rows = Object.entries(fields).map(([each, values]) => [named(each), count(values)]);
    if (pairs > 0) rows.push(["Pairs of values", count(pairs)]);
    render(
      facts,
      dataTable(["Field", "Values with a history"], rows),
      note(
        `${count(held)} of at most ${count(most)}. Events are timed by `,
        time === null ? "their order" : named(time),
        ". Each value's history also has its earlier labels, which give features such as ",
        named(`${Object.keys(fields)[0] ?? "card"}.recent_share`),
        ".",
        numbers.length > 0 && [" Compared with what is usual: ", named(numbers.join(", ")), "."],
      ),
    );
  }

  return { element, update };
}
