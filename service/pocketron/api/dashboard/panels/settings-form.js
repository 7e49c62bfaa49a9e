// A form for a challenger's settings, which starts from the champion's.

import { html, render } from "../dom.js";
import { named } from "../parts.js";

const { details, div, input, label, option, select, summary } = html;
const CHOICES = {
  use: ["auto", "linear", "blend", "current", "pocket", "average"],
  rule: ["perceptron", "passive-aggressive"],
  class_weight: [null, "balanced"],
  scale: [true, false],
  fit_bias: [true, false],
};
const NUMBERS = ["learning_rate", "neighbors", "max_features", "history_delay", "min_probability"];
const POLICIES = ["threshold", "flag_share"];
const KINDS = [null, "number", "category", "text", "time", "entity", "ignore"];
// A challenger follows the champion in these, unless it is given its own.
const FOLLOWED = ["pending_seconds", "default_label", "max_entities", "history_delay", "min_probability", ...POLICIES];

/** Those that a challenger would take from the champion if it were promoted. */
export function followed(config, own) {
  const isOwn = (name) => (POLICIES.includes(name) ? POLICIES : [name]).some((tied) => own.includes(tied));
  return Object.fromEntries(FOLLOWED.filter((name) => !isOwn(name)).map((name) => [name, config[name]]));
}

export function settingsForm() {
  const [boxes, kinds] = [div({ class: "boxes" }), div({ class: "boxes" })];
  const element = div({ class: "stack" }, boxes, details(summary("Kinds of fields"), kinds));
  const box = (name) => boxes.querySelector(`[name=${name}]`);
  const listed = new Map(); // the box of each field, which stays so that a choice never moves
  let config = null;

  // Each rule has its own default rate.
  boxes.addEventListener("change", ({ target }) => {
    const rate = box("learning_rate");
    if (target.name === "rule" && rate.value === rate.defaultValue) rate.value = "";
  });

  function update(state) {
    config = state.config;
    const numbers = config.multiclass ? NUMBERS : [...NUMBERS, ...POLICIES];
    const number = (name) =>
      input({ name, type: "number", min: 0, step: "any", value: config[name], placeholder: "default" });
    render(
      boxes,
      Object.entries(CHOICES).map(([name, values]) => label(named(name), menu(values, config[name], name))),
      numbers.map((name) => label(named(name), number(name))),
    );
    for (const field of Object.keys(state.fields)) {
      if (!listed.has(field)) listed.set(field, kinds.appendChild(label()));
      const declared = Object.hasOwn(config.fields ?? {}, field) ? config.fields[field] : null;
      render(listed.get(field), named(field), menu(declared ? KINDS.slice(1) : KINDS, declared));
    }
  }

  function read() {
    const chosen = (menu) => JSON.parse(menu.value);
    const isOwn = ({ name, value, defaultValue }) => (FOLLOWED.includes(name) ? value !== defaultValue : value);
    const typed = [...boxes.querySelectorAll("input")].filter(isOwn);
    const cleared = (name) => (name === "history_delay" ? 0 : null);
    const fields = [...listed].map(([field, { lastChild }]) => [field, chosen(lastChild)]);
    const hasNoBox = ([name]) => !FOLLOWED.includes(name) && !box(name);
    return Object.fromEntries([
      ...Object.entries(config).filter(hasNoBox),
      ...Object.keys(CHOICES).map((name) => [name, chosen(box(name))]),
      ...typed.map(({ name, value }) => [name, value ? Number(value) : cleared(name)]),
      ["fields", { ...config.fields, ...Object.fromEntries(fields.filter(([, kind]) => kind)) }],
    ]);
  }

  return { element, update, read };
}

function menu(values, chosen, name) {
  const entry = (value) =>
    option({ value: JSON.stringify(value), selected: value === chosen }, String(value ?? "default"));
  return select({ name }, values.map(entry));
}
