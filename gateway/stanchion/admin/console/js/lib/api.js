// Calls the admin API, and keeps views up to date.

import { t } from "./translate.js";

export const events = new EventTarget();

let csrf = "";
let clockOffset = 0;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The gateway's time in seconds, so that a wrong clock here cannot misstate the time left. */
export function now() {
  return Date.now() / 1000 + clockOffset;
}

export async function whoAmI() {
  const me = await get("api/me");
  csrf = me.csrf;
  clockOffset = me.now - Date.now() / 1000;
  return me;
}

export function withQuery(path, values) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  return query.size ? `${path}?${query}` : path;
}

export async function get(path) {
  return JSON.parse(await request(path));
}

/** `body` is an object, or JSON text whose numbers must not be rounded. */
export async function send(path, body = {}, { method = "POST", headers = {} } = {}) {
  try {
    const reply = await request(path, {
      method,
      headers: { "content-type": "application/json", "x-stanchion-csrf": csrf, ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    return JSON.parse(reply);
  } finally {
    events.dispatchEvent(new Event("changed"));
  }
}

/** Draws `path` now, and again whenever it changes, until `signal` aborts. */
export function watch(path, { signal, seconds = 2, draw, failed = () => {} }) {
  let drawn;
  let timer;
  let latest = 0;

  async function poll() {
    const turn = ++latest;
    const stale = () => signal.aborted || turn !== latest;
    clearTimeout(timer);
    let text;
    try {
      text = await request(path, { signal });
    } catch (error) {
      // While the gateway is away, what was drawn stays and the shell says that it is old.
      if (!stale() && (drawn === undefined || error.status < 500)) {
        drawn = undefined;
        failed(error);
      }
    }
    if (stale()) return;
    timer = setTimeout(poll, (document.hidden ? 30 : seconds) * 1000);
    if (text !== undefined && text !== drawn) draw(JSON.parse((drawn = text)));
  }

  events.addEventListener("changed", poll, { signal });
  document.addEventListener("visibilitychange", poll, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  poll();
}

async function request(path, options = {}) {
  let response;
  let text;
  try {
    response = await fetch(path, options);
    text = await response.text();
  } catch {
    if (!options.signal?.aborted) events.dispatchEvent(new Event("offline"));
    throw new ApiError(503, t("The gateway cannot be reached."));
  }
  events.dispatchEvent(new Event(response.status > 501 ? "offline" : "online"));
  if (response.ok) return text;
  if (response.status === 401) events.dispatchEvent(new Event("signedout"));
  const ours = response.headers.get("content-type")?.startsWith("application/json");
  const message = ours ? JSON.parse(text).error?.message : undefined;
  throw new ApiError(response.status, message ?? `HTTP ${response.status}`);
}
