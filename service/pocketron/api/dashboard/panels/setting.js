// A form that changes one setting of the live model.

import { onSubmit } from "../action.js";
import { manage } from "../api.js";
import { html } from "../dom.js";

const { button, form, label } = html;

/** `read` resolves to the value in the `box`, or to undefined if the user thought better of it. */
export function settingForm(name, status, { setting, words, box, read }) {
  const element = form({ class: "row setting", autocomplete: "off" }, label(words, " ", box), button("Set"));
  onSubmit(element, () =>
    status.run("Setting", async () => {
      const value = await read();
      if (value === undefined) return null;
      await manage(name, "PATCH", "", { body: { [setting]: value } });
      element.reset();
      return `${setting} is now ${value ?? "unset"}.`;
    }),
  );
  // Unlike `value`, this leaves alone what was typed.
  return { element, update: ({ config }) => (box.defaultValue = config[setting] ?? "") };
}
