// Doing something to a model: one thing at a time, asking first, and telling how it went.

import { html, render } from "./dom.js";

const { button, dialog, div, h2, p } = html;
const LOOK_FIRST = "Look at this page again before you repeat it.";

/** A panel's line of status, and the way to run what it reports on. */
export function actionStatus(afterwards = () => {}) {
  const element = p({ class: "outcome", role: "status" });
  let [busy, epoch] = [false, null];

  function say(kind = "", ...words) {
    element.className = `outcome ${kind}`;
    render(element, words);
  }

  /** `work` resolves to the words for its success, or to null if the user thought better of it. */
  async function run(working, work, ifUnknown = LOOK_FIRST) {
    if (busy) return;
    setBusy(true);
    say("working", `${working}…`);
    const outcome = await outcomeOf(work, ifUnknown);
    // Whoever reads the outcome may press again at once, so the page catches up first.
    if (outcome.length) await afterwards();
    say(...outcome);
    setBusy(false);
  }

  function setBusy(value) {
    busy = value;
    // Unlike `disabled`, this leaves the focus where it is.
    element.closest(".card").ariaDisabled = value ? "true" : null;
  }

  /** What was done may no longer hold after another change. */
  function follow(details) {
    if (!busy && details.epoch !== epoch && element.matches(".success")) say();
    epoch = details.epoch;
  }

  return { element, say, run, follow, isBusy: () => busy };
}

async function outcomeOf(work, ifUnknown) {
  try {
    const done = await work();
    return done ? ["success", done] : [];
  } catch (error) {
    const cause = error.message.replace(/^sample 1 \(index 0\): /, "");
    if (error.mayBeDone) return ["doubt", `Not known whether it was done: ${cause}. ${ifUnknown}`];
    return ["problem", `Not done: ${cause}.`];
  }
}

/** Resolves to whether the user pressed the button named `yes`. Cancel has the focus. */
export function confirmed(question, yes, ...content) {
  const [cancel, agree] = [button({ autofocus: true }, "Cancel"), button({ class: "primary" }, yes)];
  const box = dialog(
    { class: "card narrow", "aria-label": question },
    h2(question),
    content,
    div({ class: "row" }, agree, cancel),
  );
  cancel.addEventListener("click", () => box.close());
  agree.addEventListener("click", () => box.close("yes"));
  // Within the view, so that the question goes when the user leaves the model.
  document.querySelector(".view").append(box);
  box.showModal();
  return new Promise((resolve) =>
    box.addEventListener("close", () => {
      box.remove();
      resolve(box.returnValue === "yes");
    }),
  );
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle(event.submitter);
  });
}

// The second half of a double click would press whatever the first half put under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
