// View of one enrolled person.
import { buildUrl, findJson, getJson, requestJson } from "../api.js";
import { createNameInput, openFormDialog, openNameDialog, reloadView } from "../components/dialogs.js";
import { downloadFile } from "../components/download.js";
import { createEnrolmentForm } from "../components/enrolment-form.js";
import { openErasureDialog } from "../components/erasure.js";
import { createPortrait } from "../components/images.js";
import { undoNaming } from "../components/naming.js";
import { createPhotoGrid, createPhotoList } from "../components/photo-grid.js";
import { createRowRenderer } from "../components/sightings.js";
import {
  createBackLink, createButton, createElement, createEmptyState, createField, createHeading, createLink, createMutedText,
  setChildren,
} from "../dom.js";
import { startAutoRefresh } from "../events.js";

const showPerson = (name) => location.replace(buildUrl("#/person", { name }));

function openRenameDialog(name) {
  openNameDialog("Rename", null, "Rename", async (newName) => {
    const person = await requestJson("PATCH", buildUrl("/people", { name }), { name: newName });
    showPerson(person.name);
    return `${name} is now ${person.name}.`;
  }, name);
}

function openMergeDialog(name) {
  const portrait = createPortrait(name);
  const portraits = createElement("div", { class: "face-list" }, portrait);
  const [input, datalist] = createNameInput({ required: true }, (otherName) => otherName !== name);
  input.addEventListener("input", () => {
    const isEnrolled = [...datalist.options].some(({ value }) => value === input.value);
    setChildren(portraits, portrait, isEnrolled && createPortrait(input.value));
  });
  const content = [
    portraits,
    createMutedText("p", `The photos and sightings of ${name} move to the other entry, whose name is kept. This cannot be undone.`),
    createField("Merge into", [input, datalist]),
  ];
  openFormDialog("One person, two entries?", content, "Merge", async (overrides) => {
    const person = await requestJson("POST", "/people/merge", { name, into: input.value, ...overrides });
    showPerson(person.name);
    return `${name} is merged into ${person.name}.`;
  });
}

/** Offer to undo the latest naming that added any of `photos`. */
function openUndoNamingDialog(photos) {
  const namingId = Math.max(...photos.map(({ naming }) => naming ?? 0));
  const content = [
    createPhotoList(photos.filter(({ naming }) => naming === namingId)),
    createElement("p", {}, "These photos came from naming a stranger. They are removed, and the sightings become a stranger’s again."),
  ];
  openFormDialog("Undo this naming?", content, "Undo the naming", async () => {
    await undoNaming(namingId);
    location.replace("#/strangers");
    return "The naming is undone.";
  });
}

export async function renderPerson({ name }, signal) {
  const backLink = createBackLink("People", "#/people");
  const findPhotos = () => findJson("/photos", { name });
  // Control characters are invalid in a name.
  if (!/^\P{Cc}{1,200}$/u.test(name?.trim() ?? "") || !(await findPhotos())) {
    return [
      backLink,
      createHeading("Person not found"),
      createEmptyState(null, "Nobody in People has this name. They may have been renamed, merged or forgotten."),
    ];
  }
  const photoGrid = await createPhotoGrid(name);
  const undoButton = createButton("Undo naming", () => openUndoNamingDialog(photoGrid.getPhotos()));
  const sightingContainer = createElement("div");
  const sightingList = createElement("div", { class: "card list" });
  const timelineLink = createLink("All sightings", buildUrl("#/timeline", { name }), "button load-more");
  const renderRows = createRowRenderer(true);

  async function loadSightings() {
    const sightings = await getJson("/sightings", { name, newest_first: true, in_view: true, limit: 3 });
    undoButton.hidden = !photoGrid.getPhotos().some(({ naming }) => naming);
    setChildren(sightingContainer,
      sightings.length ? [setChildren(sightingList, renderRows(sightings)), timelineLink] : createMutedText("p", "Not seen yet."));
  }

  const refreshView = () => photoGrid.loadPhotos().then(loadSightings).catch((error) => {
    if (error.status !== 404) throw error;
    if (!signal.aborted) reloadView();
  });
  const [enrolmentForm] = await Promise.all([
    createEnrolmentForm({ getName: () => name, existingNames: new Set([name]), onAdded: refreshView }),
    loadSightings(),
  ]);
  startAutoRefresh(refreshView, signal);
  return [
    backLink,
    createHeading(name,
      createButton("Rename", () => openRenameDialog(name)),
      createButton("Merge…", () => openMergeDialog(name)),
      undoButton,
      createButton("Export data", () => downloadFile(buildUrl("/people/export/link", { name }))),
      createButton("Forget", () => openErasureDialog({ name }, () => location.replace("#/people")), "warning")),
    photoGrid.content,
    createElement("h2", {}, "Add photos"),
    enrolmentForm.content,
    createElement("h2", {}, "Last seen"),
    sightingContainer,
  ];
}
