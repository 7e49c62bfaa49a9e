// Entering a sample: a box for each field, or JSON for what boxes cannot say.

import { fromJson } from "../api.js";
import { html, render } from "../dom.js";
import { number } from "../format.js";
import { named, note } from "../parts.js";

const { button, div, form, input, label, textarea } = html;
const MOST_BOXES = 30;

export function sampleForm() {
  const boxes = div({ class: "boxes" });
  const json = textarea({ class: "json", rows: 4, "aria-label": "The sample's x", hidden: true });
  const asJson = input({ type: "checkbox" });
  const hint = note();
  const element = form(
    { autocomplete: "off", spellcheck: "false", autocapitalize: "off" },
    boxes,
    json,
    div({ class: "row" }, button({ class: "primary" }, "Predict"), label(asJson, "As JSON"), hint),
  );

  /** Values go as they were typed: the server reads each by its field's kind, or says why not. */
  function readBoxes() {
    const filled = [...boxes.querySelectorAll("[data-field]")].filter((box) => box.value.trim());
    return Object.fromEntries(filled.map((box) => [box.dataset.field, box.value]));
  }

  asJson.addEventListener("change", () => {
    [boxes.hidden, json.hidden] = [asJson.checked, !asJson.checked];
    json.value ||= JSON.stringify(readBoxes());
  });

  return {
    element,
    read: () => (asJson.checked ? fromJson(json.value) : readBoxes()),
    update({ fields }, { centers }) {
      const used = Object.entries(fields).filter(([, { kind }]) => kind !== "ignore");
      const means = new Map(Object.entries(centers));
      const first = used.slice(0, MOST_BOXES);
      render(boxes, first.map(([name, { kind }]) => box(name, kind, means.get(name))));
      const needsJson = used.length === 0 || used.length > first.length;
      render(hint, needsJson ? "Give other fields as JSON." : "Empty fields count as absent.");
    },
  };
}

function box(name, kind, mean) {
  const attributes = { "data-field": name, placeholder: mean ? `mean ${number(mean)}` : kind };
  const control = kind === "text" ? textarea({ ...attributes, rows: 2 }) : input(attributes);
  return label({ class: kind }, named(name), control);
}
