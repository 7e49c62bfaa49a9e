// What comes into a model: warnings about it, and sources.

import { html } from "../dom.js";
import { sentence } from "../format.js";
import { card, dataTable, named, scroller } from "../parts.js";

const { li, ul } = html;

export function warnings({ warnings }) {
  const items = warnings.map((warning) => li(sentence(warning)));
  return items.length > 0 && card("warnings", "Warnings", ul(items));
}

export function sources({ sources }) {
  const rows = Object.entries(sources).map(([source, position]) => [named(source), named(position)]);
  const listing = scroller("Positions", dataTable(["Source", "Position"], rows));
  return rows.length > 0 && card("sources", "Sources", listing);
}
