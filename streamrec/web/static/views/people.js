// View of the list of enrolled people.
import { buildUrl, getJson } from "../api.js";
import { downloadFile } from "../components/download.js";
import { openErasureDialog } from "../components/erasure.js";
import { createPortrait } from "../components/images.js";
import { createCachedRenderer, createPaginator } from "../components/pagination.js";
import { createFilePicker } from "../components/photo-input.js";
import { createButton, createElement, createEmptyState, createHeading, createLink, createMutedText, setChildren } from "../dom.js";
import { startAutoRefresh } from "../events.js";
import { formatCount, normalizeText } from "../format.js";

const MAX_PEOPLE_WITHOUT_SEARCH = 12;

const createPersonCard = ({ name, photos: photoCount }) => createElement("article", { class: "card tile" },
  createElement("a", { href: buildUrl("#/person", { name }) }, createPortrait(name), createElement("b", {}, name)),
  createMutedText("span", formatCount(photoCount, "photo")));

export async function renderPeople(_parameters, signal) {
  const searchInput = createElement("input", {
    type: "search",
    class: "name-field",
    placeholder: "Find a name",
    "aria-label": "Find a name",
    oninput: () => loadItems(),
  });
  const container = createElement("div");
  const grid = createElement("div", { class: "grid" });
  const renderCards = createCachedRenderer((person) => person, createPersonCard);
  let people;

  const filterPeople = () => people.filter(({ name }) => normalizeText(name).includes(normalizeText(searchInput.value)));
  const renderEmptyState = () => (people.length
    ? createEmptyState(null, "Nobody has such a name.")
    : createEmptyState("Nobody has been added yet", "Add someone from photos or at a camera, and they are named whenever they appear."));
  const { loadItems, loadMoreButton } = createPaginator("Show more", filterPeople, (matches) =>
    setChildren(container, matches.length ? setChildren(grid, renderCards(matches)) : renderEmptyState()));

  async function refreshView() {
    people = await getJson("/people");
    searchInput.hidden = people.length <= MAX_PEOPLE_WITHOUT_SEARCH && !searchInput.value;
    await loadItems();
  }

  await refreshView();
  startAutoRefresh(refreshView, signal);
  return [
    createHeading("People",
      createButton("Back up", () => downloadFile("/backup/link")),
      createFilePicker("Forget by photo", ([photo]) => openErasureDialog({ photo })),
      createLink("Add a person", "#/add", "button primary")),
    searchInput,
    container,
    loadMoreButton,
  ];
}
