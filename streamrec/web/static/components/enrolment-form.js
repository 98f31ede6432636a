// Enrolment from photos or a camera, with one result line per photo or camera session.
import { ApiError, getJson, uploadPhoto } from "../api.js";
import { createButton, createElement, setChildren } from "../dom.js";
import { capitalizeText, formatCount } from "../format.js";
import { formatSource } from "../sources.js";
import { formatNameConflict } from "./dialogs.js";
import { runGuidedEnrolment } from "./guided-enrolment.js";
import { createDropZone, createFaceSelector, createFilePicker, identifyFaces } from "./photo-input.js";

/**
 * Return the form's `content`, and `listUnresolved()`, which describes each photo that has not been added.
 *
 * `getName()` returns the person's name, or a falsy value if it is invalid. It is called at each user action.
 * `existingNames` holds the names to which the user intends to add; any other name must be new.
 * `onNameAccepted(name)` follows the choice of an enrolled name, and `onAdded(name)` each success.
 */
export async function createEnrolmentForm({ getName, existingNames = new Set(), onNameAccepted, onAdded }) {
  const resultList = createElement("ul", { class: "upload-results", "aria-live": "polite" });
  const retryByConflictLine = new Map();
  // Uploads are sequential, so that the first one creates the person and the others are compared with it.
  let uploadQueue = Promise.resolve();

  function appendResultLine(label) {
    const element = createElement("li");
    resultList.append(element);
    const line = {
      setStatus(status, message, ...controls) {
        retryByConflictLine.delete(line);
        element.className = status;
        element.dataset.summary = `${label}: ${message}`;
        setChildren(element, createElement("b", {}, label), createElement("span", {}, message), controls);
      },
    };
    return line;
  }

  /** Show `error` with the controls for its remedy. `retry(fields)` repeats the request under the current name. */
  function showRefusal(line, error, retry, forceLabel, ...controls) {
    if (error.remedy !== "existing") {
      const forceButton = error.remedy === "force" && createButton(forceLabel, () => retry({ force: true }));
      // The server labels every upload "photo", and the line already has the file name.
      return line.setStatus("rejected", capitalizeText(error.message.replace(/^photo: /, "")), forceButton, controls);
    }
    const retryConflicts = () => [...retryByConflictLine.values()].forEach((retryLine) => retryLine());
    line.setStatus("rejected", formatNameConflict(error.enrolledName), createElement("div", { class: "actions" },
      createButton(`Add to ${error.enrolledName}`, () => {
        existingNames.add(error.enrolledName);
        onNameAccepted(error.enrolledName);
        retryConflicts();
      }),
      createButton("Use the new name", retryConflicts)));
    retryByConflictLine.set(line, retry);
  }

  async function showSuccess(line, enteredName, enrolledName, message) {
    existingNames.add(enteredName).add(enrolledName);
    line.setStatus("added", message);
    await onAdded(enrolledName);
  }

  /** Queue the upload of `photo`. `faces` is the result of an earlier attempt's detection. */
  function enqueuePhoto(line, photo, fields = {}, faces = null) {
    const name = getName();
    if (!name) return;
    line.setStatus("pending", "Waiting…");
    uploadQueue = uploadQueue.then(async () => {
      const renderFaceSelector = () =>
        faces?.length > 1 && createFaceSelector(faces, ({ box }) => enqueuePhoto(line, photo, { box: box.join() }, faces));
      const showFaceChoice = () => line.setStatus("rejected", `This photo has ${faces.length} faces. Which one?`, renderFaceSelector());
      line.setStatus("pending", "Looking for a face…");
      try {
        // The server would select a dominant face by itself, which can be the wrong person.
        faces ??= await identifyFaces(photo);
        if (faces.length > 1 && !fields.box) return showFaceChoice();
        const result = await uploadPhoto("/people", photo, { name, existing: existingNames.has(name), ...fields });
        if (result.refused.length) throw new ApiError(result.refused[0], 422);
        const foundMessage = result.found ? ` Found in ${formatCount(result.found, "past sighting")}.` : "";
        await showSuccess(line, name, result.name,
          (result.added ? `Added to ${result.name}.` : "This photo was there already.") + foundMessage);
      } catch (error) {
        if (error.choices?.length > 1) {
          faces = error.choices;
          return showFaceChoice();
        }
        const retry = (extraFields) => enqueuePhoto(line, photo, { ...fields, ...extraFields }, faces);
        showRefusal(line, error, retry, "Add it anyway", renderFaceSelector());
      }
    });
  }

  function enqueuePhotos(photos) {
    for (const photo of getName() ? photos : []) enqueuePhoto(appendResultLine(photo.name), photo);
    resultList.lastChild?.scrollIntoView({ block: "nearest" }); // On a phone it is outside the viewport.
  }

  async function enrollFromCamera(cameraId, line, fields = {}) {
    const name = getName();
    try {
      const result = name && await runGuidedEnrolment(cameraId, { name, existing: existingNames.has(name), ...fields });
      if (!result) return;
      await showSuccess(line ??= appendResultLine("Camera"), name, result.name, `${formatCount(result.added, "photo")} added.`);
    } catch (error) {
      line ??= appendResultLine("Camera");
      showRefusal(line, error, (extraFields) => enrollFromCamera(cameraId, line, extraFields), "Repeat and add anyway");
    }
  }

  const createCameraButton = (label, cameraId) => createButton(label, () => enrollFromCamera(cameraId));
  const liveCameras = (await getJson("/cameras")).filter(({ live, state }) => live && state === "up");
  const dropZone = createDropZone("Drop photos here. Two or three sharp ones from the front work best.", enqueuePhotos,
    createFilePicker("Choose photos", enqueuePhotos, { multiple: true }, "primary"),
    // `mediaDevices` exists only on HTTPS and localhost. A phone's camera app also works over HTTP.
    navigator.mediaDevices
      ? createCameraButton("Use this device’s camera", null)
      : createFilePicker("Take a photo", enqueuePhotos, { capture: "user" }),
    liveCameras.map(({ id, source }) => createCameraButton(`Use ${formatSource(source)}`, id)));
  // Validate the name before the file picker opens, so that the user selects the photos only once.
  dropZone.addEventListener("click", (event) => {
    if (event.target.closest("button") && !getName()) event.stopPropagation();
  }, { capture: true });
  return {
    content: [dropZone, resultList],
    listUnresolved: () => [...resultList.querySelectorAll("li:not(.added)")].map(({ dataset }) => dataset.summary),
  };
}
