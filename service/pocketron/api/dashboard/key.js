// The API key: asking for it, and keeping it until the tab closes.

import { sentence } from "./format.js";

const STORED_AS = `pocketron key for ${location.pathname}`;
const UNKNOWN = "The server does not know that key.";
const [box, title, form, input, problem, cancel, forget] = [
  "key-box",
  "key-title",
  "key-form",
  "key",
  "key-problem",
  "key-cancel",
  "forget-key",
].map((id) => document.getElementById(id));

let asked = null; // the question that is open

export const hasKey = () => sessionStorage.getItem(STORED_AS) !== null;

export function authorization(key = sessionStorage.getItem(STORED_AS)) {
  if (key === null) return {};
  // A header holds bytes, and the server knows its keys in UTF-8.
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` };
}

/**
 * Ask until `attempt(key)` is let in, and give its outcome. Only such a key replaces the one kept.
 * Cancelling rejects with `refusal`, the error that the key in use got.
 */
export function askForKey(attempt, { refusal, mayCancel = false }) {
  giveUp();
  title.textContent = refusal.status === 403 ? "This needs another key" : "This server needs a key";
  problem.textContent = hasKey() ? why(refusal) : "";
  cancel.hidden = !mayCancel;
  if (mayCancel) box.showModal();
  else box.show();
  return new Promise((resolve, reject) => (asked = { attempt, refusal, resolve, reject }));
}

const why = ({ status, message }) => (status === 401 ? UNKNOWN : sentence(message));

function close() {
  asked = null;
  form.reset();
  box.close();
}

function giveUp() {
  // An attempt that is under way may yet be let in, and then it tells its own outcome.
  if (asked && !asked.isTrying) asked.reject(asked.refusal);
  close();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [question, key] = [asked, input.value.trim()];
  if (question.isTrying) return;
  question.isTrying = true;
  problem.textContent = "";
  const outcome = question.attempt(key);
  const { status, message } = await outcome.then(() => ({ status: 200 }), (error) => error);
  question.isTrying = false;
  const isRefused = status === 401 || status === 403;
  if (isRefused && question === asked) {
    problem.textContent = why({ status, message });
    return input.select();
  }
  if (status && !isRefused) sessionStorage.setItem(STORED_AS, key);
  forget.hidden = !hasKey();
  if (question === asked) close();
  question.resolve(outcome);
});

cancel.addEventListener("click", giveUp);
box.addEventListener("cancel", giveUp);
addEventListener("hashchange", giveUp);

forget.hidden = !hasKey();
forget.addEventListener("click", () => {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
});
