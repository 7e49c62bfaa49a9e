// Calls to the service. Addresses are relative, so that the page works under a proxy's prefix.

import { askForKey, authorization, hasKey } from "./key.js";

const PATIENCE_MS = 10_000;

/** A call that failed. Its `status` is 0 if the service itself gave no answer. */
export class CallError extends Error {
  constructor(status, message, method) {
    super(message);
    this.status = status;
    this.mayBeDone = method !== "GET" && (status === 0 || status >= 500);
  }
}

export const getModels = (query, key) => call("GET", "v1/models", { query, key });
export const get = (name, part = "", query = {}, key) => call("GET", model(name, part), { query, key });

export const predict = (name, x) =>
  call("POST", model(name, "/predict"), { query: { explain: true }, body: { x } }).catch((error) => {
    throw Object.assign(error, { mayBeDone: false }); // it changes nothing
  });

export const getKey = () => call("GET", "v1/key", {});

export const learn = (name, body, headers) =>
  write("POST", model(name, "/learn"), { body, headers });

export const manage = (name, method, part, options = {}) => write(method, model(name, part), options);

/** A browser takes `/..` for a step up the path, even encoded, so such a value brings its own slash. */
export const endingIn = (path, value) => `${path}${/^\.\.?$/.test(value) ? "%2F" : "/"}${encodeURIComponent(value)}`;

const model = (name, part) => `v1/models/${encodeURIComponent(name)}${part}`;

async function write(method, path, options) {
  try {
    return await call(method, path, options);
  } catch (refusal) {
    if (refusal.status !== 403 || !hasKey()) throw refusal;
    return askForKey((key) => call(method, path, { ...options, key }), { refusal, mayCancel: true });
  }
}

async function call(method, path, { query = {}, body, headers = {}, key }) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(query);
  let response, content;
  try {
    response = await fetch(url, {
      method,
      body: toJson(body),
      headers: { ...headers, ...authorization(key) },
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    content = response.status === 204 ? null : fromJson(await response.text());
  } catch {
    // No reply, or a proxy's error page in place of one.
    throw new CallError(0, "the server is away", method);
  }
  if (response.ok) return content;
  throw new CallError(response.status, content?.detail ?? response.statusText, method);
}

/** Labels and categories may be 64-bit integers, which a JavaScript number would round. */
export function fromJson(text) {
  return JSON.parse(text, (_, value, context) => {
    const wasRounded = !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
    return wasRounded ? BigInt(context.source) : value;
  });
}

export function toJson(content) {
  return JSON.stringify(content, (_, value) =>
    typeof value === "bigint" ? JSON.rawJSON(String(value)) : value,
  );
}
