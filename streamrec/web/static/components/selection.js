// Selection of cards. The selected ids are in the history entry, so they survive a refresh of the view.
import { createElement, setChildren } from "../dom.js";
import { updateHistoryState } from "./pagination.js";

/** Create a selection with a toolbar that shows `renderActions(selectedItems)` while any item is selected. */
export function createSelection(renderActions) {
  const selectedIds = new Set(history.state?.selectedIds);
  const toolbar = createElement("div", { class: "selection-bar", hidden: true });
  let items = [];
  let toolbarKey;

  function renderToolbar() {
    const selectedItems = items.filter(({ id }) => selectedIds.has(id));
    const key = JSON.stringify(selectedItems);
    if (key === toolbarKey) return;
    toolbarKey = key;
    toolbar.hidden = !selectedItems.length;
    setChildren(toolbar, createElement("b", {}, `${selectedItems.length} selected`), renderActions(selectedItems));
  }

  return {
    toolbar,
    createCheckbox: (id, label) => createElement("label", { class: "tile-checkbox" }, createElement("input", {
      type: "checkbox",
      checked: selectedIds.has(id),
      "aria-label": `Select ${label}`,
      onchange: ({ target }) => {
        selectedIds[target.checked ? "add" : "delete"](id);
        updateHistoryState({ selectedIds: [...selectedIds] });
        renderToolbar();
      },
    })),
    /** Return `newItems` in display order. During a selection, cards keep their order and new ones are appended. */
    updateItems(newItems) {
      const indexById = new Map(toolbar.hidden ? [] : items.map(({ id }, index) => [id, index]));
      const getIndex = ({ id }) => indexById.get(id) ?? indexById.size;
      items = newItems.toSorted((a, b) => getIndex(a) - getIndex(b));
      renderToolbar();
      return items;
    },
  };
}

/** Deselect `items` in the next rendering of the view. */
export const deselectItems = (items) => updateHistoryState({
  selectedIds: history.state?.selectedIds?.filter((id) => !items.some((item) => item.id === id)),
});
