// Entering a sample: a box for each field, or JSON for what boxes cannot say.

import { fromJson } from "../api.js";
import { html, render } from "../dom.js";
import { number } from "../format.js";
import { named, note } from "../parts.js";

const { button, div, form, input, label, textarea } = html;
const MOST_BOXES = 30;
const NUMBER = /^([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|true|false)$/i;
const isDate = (text) => /^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(Date.parse(text));
const isTime = (text) => isDate(text) || /^(\d\d?:[0-5]\d(:[0-5]\d)?|\d+(\.\d+)?)$/.test(text);
// A model takes a slip in such a field for a new category, and says nothing.
const FORMS = { number: [(text) => NUMBER.test(text), "0.2"], time: [isTime, "2026-03-01 09:30"] };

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

  const filled = () => [...boxes.querySelectorAll("[data-field]")].filter((box) => box.value.trim());
  const readBoxes = () => Object.fromEntries(filled().map((box) => [box.dataset.field, box.value]));

  function read() {
    if (asJson.checked) return readJson(json.value);
    filled().forEach(check);
    return readBoxes();
  }

  // What was typed as JSON lasts only until the boxes say something newer.
  boxes.addEventListener("input", () => (json.value = ""));
  asJson.addEventListener("change", () => {
    [boxes.hidden, json.hidden] = [asJson.checked, !asJson.checked];
    json.value ||= JSON.stringify(readBoxes());
  });

  return {
    element,
    read,
    update({ fields }, { centers }) {
      const used = Object.entries(fields).filter(([, { kind }]) => kind !== "ignore");
      const means = new Map(Object.entries(centers));
      keepBoxes(boxes, new Map(used), means);
      const needsJson = used.length === 0 || used.length > MOST_BOXES;
      render(hint, needsJson ? "Give other fields as JSON." : "Empty fields count as absent.");
    },
  };
}

function check({ value, dataset: { field }, parentElement: { className: kind } }) {
  const [fits, example] = FORMS[kind] ?? [];
  if (!fits || fits(value.trim())) return;
  throw new Error(`"${value}" is no ${kind}; write ${field} like ${example}, or give any other value as JSON`);
}

function readJson(text) {
  try {
    return fromJson(text);
  } catch {
    throw new Error('that is not JSON; write it like {"amount": 120, "country": "NO"}');
  }
}

/** A box stays with its field, so what was typed never moves. New fields go last. */
function keepBoxes(boxes, fields, means) {
  const controls = () => [...boxes.querySelectorAll("[data-field]")];
  for (const { dataset, parentElement } of controls()) {
    if (fields.get(dataset.field)?.kind !== parentElement.className) parentElement.remove();
  }
  const present = new Set(controls().map(({ dataset }) => dataset.field));
  const added = [...fields].filter(([name]) => !present.has(name)).slice(0, MOST_BOXES - present.size);
  boxes.append(...added.map(([name, { kind }]) => box(name, kind)));
  for (const control of controls()) {
    const mean = means.get(control.dataset.field);
    control.placeholder = mean ? `mean ${number(mean)}` : fields.get(control.dataset.field).kind;
  }
}

function box(name, kind) {
  const attributes = { "data-field": name };
  const control = kind === "text" ? textarea({ ...attributes, rows: 2 }) : input(attributes);
  return label({ class: kind }, named(name), control);
}

/** Whether a sample holds no value at all, however deeply it nests. */
export function isEmpty(x) {
  if (typeof x === "string") return !x.trim();
  return x === null || (typeof x === "object" && Object.values(x).every(isEmpty));
}
