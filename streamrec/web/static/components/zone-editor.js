// Dialog for a camera's ignore zones. A zone is [x, y, width, height] in pixels of the camera's frame.
import { ApiError, buildUrl, getJson, requestJson, sendRequest } from "../api.js";
import { createButton, createElement } from "../dom.js";
import { formatSource } from "../sources.js";
import { openFormDialog } from "./dialogs.js";
import { loadImage } from "./images.js";

const MIN_DRAG_DISTANCE_PX = 8; // In CSS pixels. A shorter drag on the image is a click, and draws nothing.
const MIN_SIDE_FRACTION = 0.02;
const KEY_STEP_FRACTION = 0.01;
const DIRECTION_BY_KEY = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clampValue = (value, minimum, maximum) => Math.round(Math.max(minimum, Math.min(value, maximum)));

/** Return the editor's content, and a function that returns its current zones. */
function createZoneEditor(image, [frameWidth, frameHeight], initialZones) {
  const minSide = Math.ceil(MIN_SIDE_FRACTION * frameWidth);
  const zoneByElement = new Map();
  const surface = createElement("div", { class: "zone-surface" }, image);
  surface.style.setProperty("--aspect-ratio", frameWidth / frameHeight);
  const deleteButton = createButton("Delete zone", () => deleteZone(selectedElement), "warning");
  const clearButton = createButton("Delete all", () => zoneByElement.keys().forEach(deleteZone), "warning");
  const addButton = createButton("Add zone", () =>
    addZone([frameWidth * 3 / 8, frameHeight * 3 / 8, frameWidth / 4, frameHeight / 4].map(Math.round)).focus());
  let selectedElement = null;

  const moveZone = ([x, y, width, height], [deltaX, deltaY]) =>
    [clampValue(x + deltaX, 0, frameWidth - width), clampValue(y + deltaY, 0, frameHeight - height), width, height];

  const resizeZone = ([x, y, width, height], [deltaX, deltaY]) =>
    [x, y, clampValue(width + deltaX, minSide, frameWidth - x), clampValue(height + deltaY, minSide, frameHeight - y)];

  function setZone(element, zone) {
    zoneByElement.set(element, zone);
    ["left", "top", "width", "height"].forEach((property, index) => {
      element.style[property] = `${100 * zone[index] / (index % 2 ? frameHeight : frameWidth)}%`;
    });
    element.ariaLabel = `Zone of ${zone[2]} by ${zone[3]} pixels at ${zone[0]}, ${zone[1]}`;
  }

  function selectZone(element) {
    selectedElement?.classList.remove("selected");
    element?.classList.add("selected");
    selectedElement = element;
    deleteButton.disabled = !element;
    clearButton.disabled = !zoneByElement.size;
  }

  function addZone(zone) {
    const element = createElement("div",
      { class: "zone", role: "group", tabindex: 0, onfocus: () => selectZone(element), onkeydown: handleKey },
      createElement("span", { class: "resize-handle" }));
    setZone(element, zone);
    surface.append(element);
    return element;
  }

  function deleteZone(element) {
    zoneByElement.delete(element);
    element.remove();
    selectZone(null);
    addButton.focus({ preventScroll: true });
  }

  function handleKey(event) {
    const element = event.currentTarget;
    if (event.key === "Delete" || event.key === "Backspace") {
      deleteZone(element);
    } else if (Object.hasOwn(DIRECTION_BY_KEY, event.key)) {
      event.preventDefault();
      const delta = DIRECTION_BY_KEY[event.key].map((sign) => sign * Math.ceil(KEY_STEP_FRACTION * frameWidth));
      setZone(element, (event.shiftKey ? resizeZone : moveZone)(zoneByElement.get(element), delta));
    }
  }

  /** Return the pointer's position in frame pixels, limited to the frame. */
  function getFramePoint({ clientX, clientY }) {
    const { left, top, width, height } = surface.getBoundingClientRect();
    return [
      clampValue((clientX - left) * frameWidth / width, 0, frameWidth),
      clampValue((clientY - top) * frameHeight / height, 0, frameHeight),
    ];
  }

  /** Draw a zone, or move or resize the zone under the pointer, until the pointer is released. */
  function startDrag(downEvent) {
    if (!downEvent.isPrimary || downEvent.button !== 0) return;
    downEvent.preventDefault(); // The default action would move the focus away from a new zone.
    let element = downEvent.target.closest(".zone");
    const startZone = zoneByElement.get(element);
    const transformZone = downEvent.target.matches(".resize-handle") ? resizeZone : moveZone;
    const [startX, startY] = getFramePoint(downEvent);
    if (element) element.focus({ preventScroll: true });
    else document.activeElement.blur();
    selectZone(element);

    function handleMove(event) {
      if (event.pointerId !== downEvent.pointerId) return;
      const [x, y] = getFramePoint(event);
      if (startZone) return setZone(element, transformZone(startZone, [x - startX, y - startY]));
      const distancePx = Math.hypot(event.clientX - downEvent.clientX, event.clientY - downEvent.clientY);
      if (!element && distancePx < MIN_DRAG_DISTANCE_PX) return;
      const sides = [x - startX, y - startY].map((delta) => Math.max(minSide, Math.abs(delta)));
      const zone = moveZone([Math.min(x, startX), Math.min(y, startY), ...sides], [0, 0]);
      if (element) setZone(element, zone);
      else (element = addZone(zone)).focus({ preventScroll: true });
    }

    const controller = new AbortController();
    const { signal } = controller;
    surface.setPointerCapture(downEvent.pointerId);
    surface.addEventListener("pointermove", handleMove, { signal });
    for (const eventType of ["pointerup", "pointercancel"]) {
      surface.addEventListener(eventType, ({ pointerId }) => pointerId === downEvent.pointerId && controller.abort(), { signal });
    }
  }

  surface.addEventListener("pointerdown", startDrag);
  initialZones.forEach(addZone);
  selectZone(null);
  const content = [
    createElement("p", { class: "muted small" },
      "A face whose center is in a zone is ignored. Drag on the image to draw a zone. Drag a zone to move it, or its corner to resize it."),
    surface,
    createElement("div", { class: "actions" }, addButton, deleteButton, clearButton),
  ];
  return [content, () => [...zoneByElement.values()]];
}

/** Open the editor on the camera's latest frame. `onSave()` is called after the zones are saved. */
export async function openZoneDialog(cameraId, onSave) {
  const image = createElement("img", { alt: "The camera’s latest frame", draggable: "false" });
  const response = await sendRequest("GET", buildUrl(`/cameras/${cameraId}/picture`, { names: false }));
  const camera = await getJson(`/cameras/${cameraId}`);
  if (!camera.frame_size || !(await loadImage(image, response))) {
    throw new ApiError({ error: "The camera has not delivered a frame to draw on yet." }, response.status);
  }
  const [content, getZones] = createZoneEditor(image, camera.frame_size, camera.ignore);
  openFormDialog(`Ignore zones of ${formatSource(camera.source)}`, content, "Save", async () => {
    await requestJson("PUT", `/cameras/${cameraId}/ignore`, { ignore: getZones() });
    onSave();
    return "The ignore zones are saved.";
  });
}
