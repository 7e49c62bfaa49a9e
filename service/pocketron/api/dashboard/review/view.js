// Reviewing a model's decisions: one key gives a label, and brings the next.

import { actionStatus, confirmed, onSubmit } from "../action.js";
import { endingIn, get, learn, manage } from "../api.js";
import { html, render } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { isSame, knownLabels, meantLabel } from "../labels.js";
import { listAddress } from "../list.js";
import { card, named, note } from "../parts.js";
import { answer, evidence, hasOtherLabels, labelButton, offered, spelled } from "./decision.js";
import { Queue } from "./queue.js";

const { a, button, datalist, div, form, h1, header, input, kbd, li, option, p, section, select, span, ul } = html;
const ORDERS = { probability: "Likeliest first", doubt: "Most doubtful first", time: "Oldest first" };
const UNDO_SECONDS = 300; // after which the server teaches a label, if this page has not
const MOST_UPCOMING = 8;
const LONGEST_GLIMPSE = 120;
const SAFE_TO_RETRY = "It is safe to press again: no decision gets two labels.";

export function reviewView(name) {
  const queue = new Queue(name);
  const status = actionStatus();
  const heading = div();
  const body = div({ class: "result" });
  const labels = div({ class: "row labels" });
  const other = input({ "aria-label": "Another label", placeholder: "Another label", list: "known-labels" });
  const known = datalist({ id: "known-labels" });
  const typing = form({ class: "row", autocomplete: "off", autocapitalize: "off" }, other, known, button("Label"));
  const skip = button({ "aria-label": "Skip", "aria-keyshortcuts": "S" }, kbd("S"), "Skip");
  const undo = button({ "aria-label": "Undo", "aria-keyshortcuts": "U" }, kbd("U"), "Undo");
  const again = button("Show the skipped again");
  const controls = div({ class: "controls" }, labels, div({ class: "row" }, typing, skip, again, undo), status.element);
  const shown = section({ class: "card decision", "aria-label": "Decision" }, heading, body, controls);
  const order = select({ "aria-label": "Order" }, Object.entries(ORDERS).map(([value, words]) => option({ value }, words)));
  const wanted = input({ type: "search", "aria-label": "Id", placeholder: "Id", required: true });
  const lookUp = form({ class: "row", autocomplete: "off", autocapitalize: "off" }, wanted, button("Look up"));
  const next = div({ class: "stack" });
  const summary = p({ class: "muted" });
  const element = div(
    { class: "view review", tabindex: -1 },
    header({ class: "title" }, a({ href: listAddress() }, "Models"), a({ href: `#model=${name}` }, name), h1("Review"), summary),
    div({ class: "panels" }, div(shown, card("upcoming", "Up next", lookUp, order, next))),
  );
  let state = null;
  let held = null; // the last label, which can be undone until the next is given
  let reviewed = 0;
  let drawn = null;

  function draw() {
    const { current, upcoming, skipped } = queue;
    const waiting = upcoming.length + skipped.size + (current?.y === null && !skipped.has(current.id));
    render(summary, `${queue.hasMore ? "At least " : ""}${count(waiting)} waiting. You have labelled ${count(reviewed)}.`);
    render(heading, current ? answer(state, current) : nothingWaits(skipped.size));
    render(body, current && evidence(state, current));
    render(labels, current && offered(state, current).map(labelButton));
    render(known, knownLabels(state).map((label) => option({ value: String(label) })));
    render(next, upcoming.length ? ul(upcoming.slice(0, MOST_UPCOMING).map(glimpse)) : note("No other waits."));
    typing.hidden = !current || !hasOtherLabels(state);
    skip.hidden = !current;
    again.hidden = Boolean(current) || !skipped.size;
    undo.ariaDisabled = held ? null : "true";
    if (drawn !== current?.id) typing.reset();
    if (drawn !== current?.id && shown.getBoundingClientRect().top < 0) shown.scrollIntoView();
    drawn = current?.id;
  }

  async function refresh() {
    [state] = await Promise.all([get(name, "", { fields: 0 }), queue.refresh()]);
    draw();
    return state;
  }

  function act(working, work, ifUnknown) {
    const drawing = async () => {
      try {
        return await work();
      } finally {
        // Or an empty list would be taken for the end of the queue. The next refresh tells of a failure.
        if (!queue.current) await queue.refresh().catch(() => {});
        draw();
      }
    };
    return status.run(working, drawing, ifUnknown);
  }

  const find = (id) => get(name, endingIn("/decisions", id));

  /** If this fails, the server teaches the label when its time is up. */
  function teachHeld() {
    if (held) learn(name, [held]).catch(() => {});
    held = null;
  }

  async function give(y) {
    const { id, y: earlier } = queue.current;
    if (earlier !== null) return replace(id, earlier, y);
    try {
      await manage(name, "PUT", endingIn("/reviews", id), { body: { y, undo_seconds: UNDO_SECONDS } });
    } catch (error) {
      if (error.status !== 404 && error.status !== 409) throw error;
      const theirs = error.status === 409 && (await find(id));
      if (theirs) queue.stepAside();
      queue.advance();
      if (!theirs) return [named(id), " has expired or was erased, so it got no label."];
      return [named(id), " was already labelled ", named(theirs.y), ", and that stands."];
    }
    teachHeld();
    held = { id, y };
    reviewed++;
    queue.advance();
    return ["Labelled ", named(id), " as ", named(y), "."];
  }

  async function replace(id, earlier, y) {
    if (!isSame(earlier, y)) {
      const effect = p(named(id), " is labelled ", named(earlier), ". It would be ", named(y), ".");
      if (!(await confirmed("Replace its label?", "Replace", effect))) return null;
      const reply = await learn(name, [{ id, y, correct: true }]);
      if (reply.unknown_ids?.length) throw new Error("that id has expired");
      if (held?.id === id) held = null;
    }
    queue.advance();
    return [named(id), " is labelled ", named(y), "."];
  }

  async function takeBack() {
    const { id } = held;
    const undone = await manage(name, "DELETE", endingIn("/reviews", id)).catch((error) => {
      if (error.status !== 409) throw error;
      return find(id);
    });
    held = null;
    queue.show(undone);
    if (undone.y !== null) return ["The model has learned ", named(id), " by now. Choose a label to correct it."];
    reviewed--;
    return ["Undone: ", named(id), " has no label."];
  }

  const open = (id) =>
    act("Looking", async () => {
      queue.show(await find(id));
      lookUp.reset();
      document.activeElement.blur(); // so that the keys label it
      return null;
    });

  labels.addEventListener("click", ({ target }) => {
    const place = target.closest("button")?.value;
    if (place) act("Labelling", () => give(offered(state, queue.current)[place].label), SAFE_TO_RETRY);
  });
  onSubmit(typing, () =>
    act(
      "Labelling",
      async () => {
        const y = await meantLabel(other.value, state);
        if (y === null) return null;
        other.blur();
        return give(y);
      },
      SAFE_TO_RETRY,
    ),
  );
  skip.addEventListener("click", () =>
    act("Skipping", () => {
      if (queue.current.y === null) queue.skipped.add(queue.current.id);
      queue.advance();
    }),
  );
  undo.addEventListener("click", () => held && act("Undoing", takeBack, "It is safe to press again."));
  again.addEventListener("click", () => act("Looking", () => queue.restart()));
  order.addEventListener("change", async () => {
    order.blur();
    await act("Sorting", () => queue.restart(order.value));
    order.value = queue.order; // in case it was busy
  });
  next.addEventListener("click", ({ target }) => target.closest("button") && open(target.closest("button").value));
  onSubmit(lookUp, () => open(wanted.value.trim()));

  function onKey({ key, target, repeat, altKey, ctrlKey, metaKey }) {
    const isTyping = target.closest("input, select") || document.querySelector("dialog[open]");
    if (isTyping || repeat || altKey || ctrlKey || metaKey || element.dataset.state === "absent") return;
    const buttons = [...controls.querySelectorAll("[aria-keyshortcuts]:not([hidden])")];
    buttons.find(({ ariaKeyShortcuts }) => ariaKeyShortcuts === key.toUpperCase())?.click();
  }

  addEventListener("keydown", onKey);
  return {
    title: `Review ${name}`,
    element,
    refresh,
    admit: (key) => get(name, "/decisions", { limit: 1 }, key),
    leave() {
      removeEventListener("keydown", onKey);
      teachHeld();
    },
  };
}

function nothingWaits(skipped) {
  return [
    p({ class: "answer" }, skipped ? `Nothing waits but the ${plural(skipped, "decision")} that you skipped` : "Nothing waits"),
    p({ class: "muted" }, "Predictions with ids come here when they are flagged or unsure."),
  ];
}

function glimpse({ id, x, probability }) {
  const values = Object.values(x ?? {}).slice(0, 10).map(spelled).join(" · ").slice(0, LONGEST_GLIMPSE);
  return li(button({ value: id }, named(id), span({ class: "figure" }, percent(probability)), span({ class: "note" }, values)));
}
