// Shows the view that the address names, and keeps it up to date.
//
// A view is `{ title, element, refresh, admit }`. `refresh` resolves to `{ stale }`, and
// `admit(key)` is refused unless that key may see the view. It may also have `leave`.

import { keepLive } from "./live.js";
import { listView } from "./list.js";
import { modelView } from "./model.js";
import { reviewView } from "./review/view.js";

let shown = new AbortController();

function show() {
  const address = new URLSearchParams(location.hash.slice(1));
  const name = address.get("model");
  const view = name ? (address.has("review") ? reviewView : modelView)(name) : listView(address);
  document.title = `${view.title} · Pocketron`;
  document.getElementById("view").replaceChildren(view.element);
  shown.abort();
  shown = new AbortController();
  shown.signal.addEventListener("abort", () => view.leave?.());
  keepLive(view, shown.signal);
  return view;
}

addEventListener("hashchange", () => {
  // As after loading a page, the keyboard and screen readers start from the top.
  show().element.focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
