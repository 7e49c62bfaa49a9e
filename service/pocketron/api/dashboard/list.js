// The list of models: searched by name, filtered and sorted by verdict, a page at a time.

import { getModels } from "./api.js";
import { html, render } from "./dom.js";
import { byName, compact, count, percent, plural } from "./format.js";
import { rateMeter } from "./rate.js";
import { welcome } from "./welcome.js";

const { a, b, div, h1, header, input, nav, option, p, select, span, table, tbody, td, th, thead, tr } = html;
const [PAGE, MOST_TROUBLED] = [50, 20];
const COLUMNS = ["Model", "Samples", "Per second", "Recent accuracy", "Verdict"];
// By a verdict's tone, the most urgent first.
const TONES = { bad: "Needs a look", warning: "Has a warning", neutral: "No verdict yet", good: "Good" };
const ORDERS = { "": "By name", verdict: "By verdict" };

let lastAddress = "#";

/** Where the list was last left, with its search and page. */
export const listAddress = () => lastAddress;

export function listView(given) {
  const asked = Object.fromEntries(["find", "only", "order", "after"].map((part) => [part, given.get(part) ?? ""]));
  const only = menu("Verdict", { "": "All verdicts", ...TONES });
  const order = menu("Order", ORDERS);
  const search = input({ type: "search", "aria-label": "Search", placeholder: "Search by name" });
  const [total, results, greeting] = [p({ class: "muted", role: "status" }), div(), div()];
  const list = div(header({ class: "heading" }, h1("Models"), total, search, only, order), results);
  const meters = new Map();
  let models = [];

  function withRate(model) {
    if (!meters.has(model.name)) meters.set(model.name, rateMeter());
    return { ...model, rate: meters.get(model.name)(model.samples) };
  }

  function draw() {
    const matches = (model) =>
      model.name.toLowerCase().includes(asked.find.toLowerCase()) && ["", verdictOf(model).tone].includes(asked.only);
    const urgency = (model) => (asked.order ? Object.keys(TONES).indexOf(verdictOf(model).tone) : 0);
    const inOrder = (one, other) => urgency(one) - urgency(other) || byName(one.name, other.name);
    const found = models.filter(matches).sort(inOrder);
    const last = models.find(({ name }) => name === asked.after) ?? { name: asked.after };
    const passed = asked.after ? found.filter((model) => inOrder(model, last) <= 0).length : 0;
    const rows = found.slice(passed, passed + PAGE).map(row);
    render(total, found.length < models.length && `${count(found.length)} of `, plural(models.length, "model"));
    render(results, !asked.only && troubled(found, asked), modelTable(rows), pager(found, passed, asked));
    lastAddress = address(asked);
  }

  async function refresh() {
    // The server orders names by their bytes and cannot search, so the page takes them all.
    models = (await getModels()).models.map(withRate);
    draw();
    if (!models.length && !greeting.hasChildNodes()) greeting.append(...welcome());
    [list.hidden, greeting.hidden] = [!models.length, models.length > 0];
    return { stale: false };
  }

  for (const [part, control] of Object.entries({ find: search, only, order })) {
    control.value = asked[part];
    control.addEventListener("input", () => {
      Object.assign(asked, { [part]: control.value.trim(), after: "" });
      draw();
      history.replaceState(null, "", lastAddress);
    });
  }

  const element = div({ class: "view", tabindex: -1 }, list, greeting);
  return { title: "Models", element, refresh, admit: (key) => getModels({ limit: 1 }, key) };
}

function menu(title, choices) {
  return select({ "aria-label": title }, Object.entries(choices).map(([value, words]) => option({ value }, words)));
}

function address(asked) {
  return `#${new URLSearchParams(Object.entries(asked).filter(([, value]) => value))}`;
}

function verdictOf({ error, verdict }) {
  return error ? { tone: "bad", answer: error } : (verdict ?? { tone: "neutral", answer: "Open it to see" });
}

const linkTo = ({ name }) => a({ href: `#model=${name}` }, name);

/** Above the table, since their rows may be on another page. */
function troubled(models, { find }) {
  const bad = models.filter((model) => verdictOf(model).tone === "bad");
  const heading = b(`${plural(bad.length, "model")} ${bad.length === 1 ? "needs" : "need"} a look:`);
  const all = address({ find, only: "bad" });
  const more = bad.length > MOST_TROUBLED && a({ href: all }, b(`Show all ${count(bad.length)}`));
  const links = bad.slice(0, MOST_TROUBLED).map(linkTo);
  return p({ class: "card alarm troubled", hidden: !bad.length }, bad.length > 0 && [heading, links, more]);
}

function modelTable(rows) {
  if (!rows.length) return p({ class: "card models muted" }, "No model matches.");
  const head = tr(COLUMNS.map((title) => th({ scope: "col" }, title)));
  return div({ class: "card models" }, table(thead(head), tbody(rows)));
}

function row(model) {
  const { tone, answer, reason } = verdictOf(model);
  // A phone has no room for the heading row, so there each figure shows its `data-unit`.
  return tr(
    { class: tone === "bad" && "alarm" },
    th({ scope: "row" }, linkTo(model)),
    td({ "data-unit": "samples" }, count(model.samples)),
    td({ "data-unit": "a second" }, compact(model.rate)),
    td({ "data-unit": "right lately" }, percent(model.recent_accuracy)),
    td(span({ class: `status ${tone}` }, answer), tone === "bad" && span({ class: "note aside" }, reason)),
  );
}

function pager(found, passed, asked) {
  const end = Math.min(passed + PAGE, found.length);
  const link = (start, words) => a({ href: address({ ...asked, after: found[start - 1]?.name }) }, words);
  return nav(
    { class: "row", "aria-label": "Pages" },
    passed > PAGE && link(0, "First page"),
    passed > 0 && link(passed - PAGE, "Previous page"),
    end > passed &&
      end - passed < found.length &&
      span({ class: "muted" }, `${count(passed + 1)} to ${count(end)} of ${count(found.length)}`),
    end < found.length && link(end, "Next page"),
  );
}
