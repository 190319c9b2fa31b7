// Addresses: `#/page/id?name=value`.

import { withQuery } from "./api.js";

export function currentRoute() {
  const url = new URL(location.hash.replace(/^#\/*/, "./"), "http://console.invalid");
  const [page, id = ""] = url.pathname.slice(1).split("/");
  return { page, id: decoded(id), query: Object.fromEntries(url.searchParams) };
}

export function link(page, id = "", query = {}) {
  return withQuery(`#/${page}${id && `/${encodeURIComponent(id)}`}`, query);
}

export function go(address) {
  location.hash = address;
}

function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
