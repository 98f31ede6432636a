// Paginated lists that can be refreshed in place.
import { createButton, createElement, setChildren } from "../dom.js";

const PAGE_SIZE = 60;

/** Merge `state` into the current history entry, for use when its view is rendered again. */
export const updateHistoryState = (state) => history.replaceState({ ...history.state, ...state }, "");

/**
 * Return a "Show more" button and `loadItems()`, which passes `fetchItems(limit)` to `renderItems(items, hasMore)`.
 *
 * Each load fetches all displayed pages, so an insertion or deletion neither repeats nor skips an item.
 */
export function createPaginator(label, fetchItems, renderItems) {
  let pageCount = history.state?.pageCount ?? 1;
  let requestCount = 0;
  let renderedRequestIndex = 0;
  const loadMoreButton = createButton(label, async () => {
    pageCount += 1;
    updateHistoryState({ pageCount });
    await loadItems();
  }, "load-more");
  loadMoreButton.hidden = true;

  async function loadItems() {
    const limit = pageCount * PAGE_SIZE;
    const requestIndex = (requestCount += 1);
    const items = await fetchItems(limit + 1);
    if (requestIndex < renderedRequestIndex) return;
    renderedRequestIndex = requestIndex;
    loadMoreButton.hidden = items.length <= limit;
    await renderItems(items.slice(0, limit), items.length > limit);
  }

  return { loadItems, loadMoreButton };
}

/** Return a function from items to elements. It reuses the element of an item whose `getKey(item)` is unchanged. */
export function createCachedRenderer(getKey, renderItem) {
  let elementByKey = new Map();
  return (items) => {
    const previousElements = elementByKey;
    elementByKey = new Map(items.map((item) => {
      const key = JSON.stringify(getKey(item));
      return [key, previousElements.get(key) ?? renderItem(item)];
    }));
    return [...elementByKey.values()];
  };
}

/** Return the `content` of a loaded list, and `loadItems()` to refresh it. `renderItems(items)` returns elements. */
export async function createPaginatedList(className, fetchItems, renderItems) {
  const list = createElement("div", { class: className });
  const { loadItems, loadMoreButton } = createPaginator("Show more", fetchItems, (items) => setChildren(list, renderItems(items)));
  await loadItems();
  return { loadItems, content: [list, loadMoreButton] };
}
