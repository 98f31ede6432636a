// Grid of a person's enrolled photos.
import { getJson, requestJson } from "../api.js";
import { createButton, createElement, setChildren } from "../dom.js";
import { formatCount } from "../format.js";
import { openFormDialog } from "./dialogs.js";
import { createFaceImage } from "./images.js";
import { createCachedRenderer, createPaginatedList } from "./pagination.js";

export const createPhotoList = (photos) =>
  createElement("div", { class: "face-list" }, photos.map(({ id }) => createFaceImage(`/photos/${id}`)));

/** Return the grid's `content`, `loadPhotos()` to refresh it, and `getPhotos()`. */
export async function createPhotoGrid(name) {
  const heading = createElement("h2");
  let photos;

  function openRemoveDialog(photo) {
    const warning = createElement("p", {}, "Sightings that only this photo matched lose the name.");
    openFormDialog("Remove this photo?", [createPhotoList([photo]), warning], "Remove", async () => {
      await requestJson("DELETE", `/photos/${photo.id}`);
      await loadItems();
      return "The photo is removed.";
    }, "danger");
  }

  async function fetchPhotos() {
    photos = await getJson("/photos", { name });
    setChildren(heading, formatCount(photos.length, "photo"));
    return photos;
  }

  const renderCards = createCachedRenderer(({ id }) => [id, photos.length > 1], (photo) =>
    createElement("article", { class: "card tile" },
      createFaceImage(`/photos/${photo.id}`),
      photos.length > 1 && createButton("Remove", () => openRemoveDialog(photo), "subtle")));
  const { content, loadItems } = await createPaginatedList("grid small", fetchPhotos, renderCards);
  return { content: [heading, content], loadPhotos: loadItems, getPhotos: () => photos };
}
