// View that compares the faces in two photos.
import { uploadFile } from "../api.js";
import {
  createDropZone, createFaceCrop, createFaceSelector, createFilePicker, identifyFaces,
} from "../components/photo-input.js";
import { createBackLink, createElement, createEmptyState, createHeading, createMutedText, setChildren } from "../dom.js";

const createNotice = (photo, text) => createElement("div", { class: "notice" }, `${photo.name}: ${text}`);

/** Create a drop zone for one photo. `onSelect` receives { photo, face }, or null while no face is selected. */
function createFaceInput(label, onSelect) {
  const preview = createElement("div", { "aria-live": "polite" });
  let latestPhoto;

  function renderFaces(photo, faces) {
    function selectFace(face) {
      setChildren(preview, createElement("div", { class: "face-list" }, createFaceCrop(face)));
      onSelect({ photo, face });
    }
    if (faces.length === 1) return selectFace(faces[0]);
    setChildren(preview, faces.length
      ? [createElement("p", {}, "Select a face."), createFaceSelector(faces, selectFace)]
      : createNotice(photo, "No face was found."));
  }

  async function loadPhoto([photo]) {
    latestPhoto = photo;
    onSelect(null);
    setChildren(preview, createElement("p", { class: "muted", "aria-busy": "true" }, "Detecting faces…"));
    try {
      const faces = await identifyFaces(photo);
      if (photo === latestPhoto) renderFaces(photo, faces);
    } catch (error) {
      if (photo === latestPhoto) setChildren(preview, createNotice(photo, error.message));
    }
  }

  const dropZone = createDropZone(label, loadPhoto, createFilePicker("Choose a photo", loadPhoto));
  dropZone.append(preview);
  return dropZone;
}

async function renderComparison([a, b]) {
  const { same, score, threshold } = await uploadFile("/compare", "a", a.photo,
    { b: b.photo, box_a: a.face.box.join(), box_b: b.face.box.join() });
  return createEmptyState(same ? "The faces match" : "The faces do not match", [
    `The similarity is ${score.toFixed(3)}, and the threshold is ${threshold.toFixed(3)}. `,
    same ? "Relatives and look-alikes can match too." : "A turned or small face of the same person can also fail to match.",
  ]);
}

export function renderCompare() {
  const resultContainer = createElement("div", { "aria-live": "polite" });
  let latestSelections = [null, null];

  /** Display the result for the new pair, unless a selection changes meanwhile. */
  async function updateSelection(index, selection) {
    const selections = (latestSelections = latestSelections.with(index, selection));
    setChildren(resultContainer);
    if (selections.includes(null)) return;
    const content = await renderComparison(selections).catch((error) => createEmptyState(null, error.message));
    if (selections === latestSelections) setChildren(resultContainer, content);
  }

  return [
    createBackLink("Search", "#/search"),
    createHeading("Compare two photos"),
    createMutedText("p", "See whether two photos show one person. The server does not keep them."),
    createElement("div", { class: "comparison" }, ["First photo", "Second photo"].map((label, index) =>
      createFaceInput(label, (selection) => updateSelection(index, selection)))),
    resultContainer,
  ];
}
