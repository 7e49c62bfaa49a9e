// The API key: asking for it, and keeping it until the tab closes.

const STORED_AS = `pocketron key for ${location.pathname}`;
const [form, input, problem, forget] = ["key-form", "key", "key-problem", "forget-key"].map((id) =>
  document.getElementById(id),
);

export const hasKey = () => sessionStorage.getItem(STORED_AS) !== null;

export function authorization() {
  if (!hasKey()) return {};
  // A header holds bytes, and the server knows its keys in UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem(STORED_AS));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

/** Show the form, saying what was wrong with the key in use. Resolves once another is given. */
export function askForKey(complaint) {
  problem.textContent = hasKey() ? complaint : "";
  form.hidden = false;
  input.focus();
  return new Promise((resolve) => form.addEventListener("submit", resolve, { once: true }));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(STORED_AS, input.value.trim());
  form.reset();
  form.hidden = true;
  forget.hidden = false;
});

forget.hidden = !hasKey();
forget.addEventListener("click", () => {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
});
