// Refreshing a view over and over, and saying so when that fails.

import { CallError, getKey } from "./api.js";
import { render } from "./dom.js";
import { sentence } from "./format.js";
import { askForKey, authorization, hasKey } from "./key.js";

const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5000;
const connection = document.getElementById("connection");
const notice = document.getElementById("notice");
const scope = document.getElementById("key-scope");
let describedKey;

export async function keepLive(view, signal) {
  let heardAt = null;
  while (!signal.aborted) {
    const began = performance.now();
    const { stale, error } = await view.refresh().catch((error) => ({ error }));
    const took = performance.now() - began;
    if (signal.aborted) return;
    view.element.dataset.state = stateOf(error, heardAt);

    if (isLocked(error)) {
      say("warning", "Locked");
      render(scope); // the key may have been revoked
      describedKey = undefined;
      // Any other failure shows itself on the next round.
      await askForKey(view.admit, { refusal: error }).catch(() => {});
      continue;
    }
    if (error) sayWhatFailed(error, heardAt);
    else if (stale) say("warning", "Stale", "The store is away, or has lost this model. These figures may be behind.");
    else say("good", "Live");
    if (!error) heardAt = new Date();
    await describeKey().catch(() => {});

    // Watching must not add much to the load of a server that is slow already.
    await pause(Math.min(Math.max(PAUSE_MS, 4 * took), LONGEST_PAUSE_MS));
  }
}

const isLocked = (error) => error?.status === 401 || (error?.status === 403 && hasKey());

/** So that a short list of models is not taken for all that there are. */
async function describeKey() {
  const inUse = authorization().Authorization;
  if (inUse === describedKey) return;
  const { name, role, models } = await getKey();
  const isScoped = models && !models.includes("*");
  render(scope, `Key${name ? ` ${name}` : ""}: ${role} role, for ${isScoped ? `only ${models.join(", ")}` : "all models"}.`);
  document.body.classList.toggle("scoped", Boolean(isScoped));
  describedKey = inUse;
}

function stateOf(error, heardAt) {
  if (!error) return "live";
  return !heardAt || isLocked(error) || error.status === 404 ? "absent" : "old";
}

function sayWhatFailed(error, heardAt) {
  if (!(error instanceof CallError)) reportError(error);
  const cause = sentence(error.message);
  if (error.status === 404) return say("good", "Live", cause);
  const age = heardAt ? ` These figures are from ${heardAt.toLocaleTimeString()}.` : "";
  say("bad", error.status ? "Failing" : "Away", `${cause}${age} Trying again…`);
}

function say(tone, word, detail = null) {
  connection.className = `status ${tone}`;
  render(connection, word);
  render(notice, detail);
}

async function pause(milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  // A tab that is out of sight gets no frames, so it asks nothing until it is seen again.
  await new Promise(requestAnimationFrame);
}
