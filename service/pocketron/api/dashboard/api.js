// Calls to the service. Addresses are relative, so that the page works under a proxy's prefix.

import { authorization } from "./key.js";

const PATIENCE_MS = 10_000;

/** A call that failed. Its `status` is 0 if the service itself gave no answer. */
export class CallError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const getModels = (query) => call("v1/models", query);
export const getState = (name, query) => call(model(name), query);
export const getHistory = (name) => call(`${model(name)}/history`);
export const getWeights = (name, query) => call(`${model(name)}/weights`, query);
export const predict = (name, x) => call(`${model(name)}/predict`, { explain: true }, { x });
export const learn = (name, x, y, key) =>
  call(`${model(name)}/learn`, {}, { x, y }, { "Idempotency-Key": key });

const model = (name) => `v1/models/${encodeURIComponent(name)}`;

async function call(path, query = {}, body = undefined, headers = {}) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(query);
  let response, content;
  try {
    response = await fetch(url, {
      method: body ? "POST" : "GET",
      body: toJson(body),
      headers: { ...headers, ...authorization() },
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    content = fromJson(await response.text());
  } catch {
    // No reply, or a proxy's error page in place of one.
    throw new CallError(0, "the server is away");
  }
  if (!response.ok) throw new CallError(response.status, content?.detail ?? response.statusText);
  return content;
}

/** Labels and categories may be 64-bit integers, which a JavaScript number would round. */
export function fromJson(text) {
  return JSON.parse(text, (_, value, context) => {
    const wasRounded = !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
    return wasRounded ? BigInt(context.source) : value;
  });
}

function toJson(content) {
  return JSON.stringify(content, (_, value) =>
    typeof value === "bigint" ? JSON.rawJSON(String(value)) : value,
  );
}
