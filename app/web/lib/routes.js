// Addresses look like #/page/id?query, so every view can be bookmarked and Back works.

export function queryString(query = {}) {
  const given = Object.entries(query)
    .flatMap(([key, values]) => [values].flat().map((value) => [key, value]))
    .filter(([, value]) => value != null && value !== false);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function link(page, id, query) {
  return `#/${page}${id == null ? "" : `/${encodeURIComponent(id)}`}${queryString(query)}`;
}

export const searchLink = (query) => link("search", null, query);

export const voiceLink = (voiceId, recordingId) => searchLink({ voice: voiceId, in: recordingId });

export function go(address) {
  if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

/** Changes `query` and the address with it, without showing the page anew or adding to the history. */
export function amend(query, changes) {
  const { page, id } = currentRoute();
  history.replaceState(history.state, "", link(page, id || null, Object.assign(query, changes)));
}

/** Labels, as in `meta.KEY`, may have several values. */
const parsed = (given) =>
  Object.fromEntries([...given].map(([key, value]) => [key, key.includes(".") ? given.getAll(key) : value]));

export function currentRoute() {
  const [, page, id, query] = location.hash.match(/^(?:#\/?)?([^/?]*)\/?([^?]*)(.*)$/s);
  return {
    page: page || "search",
    id: new URLSearchParams(`id=${id}`).get("id"), // Unlike decodeURIComponent, it survives a cut-off link.
    query: parsed(new URLSearchParams(query)),
  };
}
