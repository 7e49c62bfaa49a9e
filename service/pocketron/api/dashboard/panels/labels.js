// Dropping a mistyped label of a model that has many, or merging it into the right one.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { endingIn, manage } from "../api.js";
import { html, render } from "../dom.js";
import { plural } from "../format.js";
import { card, named, note } from "../parts.js";

const { button, form, label, option, p, select } = html;

export function labelsPanel(name, changed) {
  const status = actionStatus(changed);
  const [wrong, right] = [select({ required: true }), select()];
  const controls = form({ class: "row" }, label("Drop ", wrong), label("into ", right), button("Drop label"));
  const meaning = note("With a label to go into, its samples count as that one's, and so do later ones.");
  const element = card("labels", "Mistyped labels", controls, status.element, meaning);
  let classes = [];

  onSubmit(controls, () =>
    status.run("Dropping", async () => {
      const [from, into] = [wrong.value, right.value];
      const { samples } = classes.find(({ label }) => String(label) === from);
      const fate = into ? ["count as ", named(into)] : "are forgotten";
      const effect = p(`The ${plural(samples, "sample")} of `, named(from), " ", fate, ".");
      if (!(await confirmed("Drop this label?", "Drop", effect))) return null;
      await manage(name, "DELETE", endingIn("/labels", from), { query: into ? { into } : {} });
      controls.reset();
      return ["Dropped ", named(from), "."];
    }),
  );

  function update({ config, metrics }, details) {
    status.follow(details);
    classes = metrics.served.classes;
    element.hidden = !config.multiclass || (classes.length < 3 && !status.element.textContent);
    const options = () => classes.map(({ label }) => option({ value: String(label) }, String(label)));
    for (const [menu, none] of [[wrong, "a label…"], [right, "no other"]]) {
      const chosen = menu.value; // a new label must not move the choice
      render(menu, option({ value: "" }, none), options());
      if (menu.value !== chosen) menu.value = chosen;
    }
  }

  return { element, update };
}
