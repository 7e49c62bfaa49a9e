// What a server with no models shows: a line to copy that makes the first one.

import { html } from "./dom.js";
import { hasKey } from "./key.js";
import { card, note } from "./parts.js";

const { a, button, code, p, pre } = html;

export function welcome() {
  const line = pre(code(firstCommand()));
  const copy = button({ type: "button", class: "primary", "aria-live": "polite" }, "Copy");
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(line);
    try {
      await navigator.clipboard.writeText(line.textContent);
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages that came over plain HTTP.
      copy.textContent = "Selected: now copy it";
    }
  });
  const first = card(
    "narrow unless-scoped",
    "No models yet",
    p({ class: "muted" }, "A model begins with its first sample. Send one, and it appears here."),
    hasKey() && p("First set the variable to a learn key: ", code("export POCKETRON_API_KEY=…")),
    line,
    copy,
    note(
      "To learn from a file, run ",
      code(`pocketron learn MODEL FILE --url ${quoted(".").replace(/\/'$/, "'")}`),
      ". The ",
      a({ href: "docs" }, "API reference"),
      " has the rest.",
    ),
  );
  return [first, p({ class: "card narrow if-scoped" }, "This key opens no model yet.")];
}

/** An address on this server, as one word of a shell. */
const quoted = (path) => `'${new URL(path, document.baseURI).href.replaceAll("'", "%27")}'`;

function firstCommand() {
  const url = quoted("v1/models/first/learn");
  const key = hasKey() ? ' -H "Authorization: Bearer $POCKETRON_API_KEY"' : "";
  return `curl ${url}${key} -d '{"x": {"amount": 120, "country": "NO"}, "y": "fraud"}'`;
}
