// Refreshing a view over and over, and saying so when that fails.

import { CallError, getModels } from "./api.js";
import { render } from "./dom.js";
import { sentence } from "./format.js";
import { askForKey } from "./key.js";

const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5000;
const connection = document.getElementById("connection");
const notice = document.getElementById("notice");

export async function keepLive(view, signal) {
  let heardAt = null;
  while (!signal.aborted) {
    const began = performance.now();
    const { stale, error } = await view.refresh().catch((error) => ({ error }));
    const took = performance.now() - began;
    if (signal.aborted) return;
    view.element.dataset.state = stateOf(error, heardAt);

    if (error?.status === 401) {
      say("warning", "Locked");
      // Any other failure shows itself on the next round.
      await askForKey((key) => getModels({ limit: 1 }, key), { refusal: error }).catch(() => {});
      continue;
    }
    if (error) sayWhatFailed(error, heardAt);
    else if (stale) say("warning", "Stale", "The store is away, or has lost this model. These figures may be behind.");
    else say("good", "Live");
    if (!error) heardAt = new Date();

    // Watching must not add much to the load of a server that is slow already.
    await pause(Math.min(Math.max(PAUSE_MS, 4 * took), LONGEST_PAUSE_MS));
  }
}

function stateOf(error, heardAt) {
  if (!error) return "live";
  return !heardAt || [401, 404].includes(error.status) ? "absent" : "old";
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
