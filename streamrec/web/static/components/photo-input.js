// Photo input controls, and selection of one face in a photo.
import { uploadPhoto } from "../api.js";
import { createButton, createElement, createMutedText } from "../dom.js";

/** Create a button that opens the file picker, or a phone's camera if `attributes` has `capture`. */
export function createFilePicker(label, onFiles, attributes = {}, className = "") {
  const input = createElement("input", { type: "file", accept: "image/*,.heic,.heif,.pgm", hidden: true, ...attributes });
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // Otherwise selecting the same file again fires no change event.
    if (files.length) onFiles(files);
  });
  return [createButton(label, () => input.click(), className), input];
}

export function createDropZone(description, onFiles, ...actions) {
  const dropZone = createElement("div", {
    class: "drop-zone",
    ondragover: () => dropZone.classList.add("drag-over"),
    ondragleave: () => dropZone.classList.remove("drag-over"),
    ondrop: ({ dataTransfer: { files } }) => {
      dropZone.classList.remove("drag-over");
      if (files.length) onFiles([...files]);
    },
  }, createMutedText("p", description), createElement("div", { class: "actions" }, actions));
  return dropZone;
}

export const identifyFaces = (photo) => uploadPhoto("/identify", photo, { crops: true });

export const createFaceCrop = (face) =>
  createElement("span", { class: "face" }, createElement("img", { src: face.crop, alt: "" }));

/** Create one button per face, ordered from left to right. */
export function createFaceSelector(faces, onSelect) {
  const buttons = faces.toSorted((a, b) => a.box[0] - b.box[0]).map((face, index) => {
    const button = createButton(createFaceCrop(face), () => onSelect(face), "unstyled");
    button.ariaLabel = `Face ${index + 1} from the left`;
    return button;
  });
  return createElement("div", { class: "face-list" }, buttons);
}
