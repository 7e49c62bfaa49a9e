// What comes into a model: warnings about it, ids that wait for labels, and sources.

import { html } from "../dom.js";
import { count, duration, sentence } from "../format.js";
import { card, dataTable, figures, named, note, scroller } from "../parts.js";

const { li, ul } = html;

export function warnings({ warnings }) {
  const items = warnings.map((warning) => li(sentence(warning)));
  return items.length > 0 && card("warnings", "Warnings", ul(items));
}

export const feeds = (state, { pending }) => [pendingIds(state, pending), sources(state)];

function pendingIds({ config }, pending) {
  if (!pending?.waiting && !pending?.expired && config.pending_seconds === null) return null;
  const wait = config.pending_seconds ? `after ${duration(config.pending_seconds)}` : "in time";
  const fate = config.default_label === null ? "dropped" : ["learned as ", named(config.default_label)];
  return card(
    "pending",
    "Pending ids",
    figures([
      ["Waiting", count(pending?.waiting), "for their labels"],
      ["Oldest", duration(pending?.oldest_seconds), "since its prediction"],
      ["Expired", count(pending?.expired), "got no label in time"],
    ]),
    note(`An id with no label ${wait} is `, fate, "."),
  );
}

function sources({ sources }) {
  const rows = Object.entries(sources).map(([source, position]) => [named(source), named(position)]);
  const listing = scroller("Positions", dataTable(["Source", "Position"], rows));
  return rows.length > 0 && card("sources", "Sources", listing);
}
