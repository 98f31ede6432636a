// Sighting rows, and the sighting dialog with its correction actions.
import { buildUrl, findJson, getJson, requestJson } from "../api.js";
import { createButton, createElement, createLink, createMutedText, setChildren } from "../dom.js";
import { formatDateTime, formatDuration, formatOffset, formatShortDate, formatTime } from "../format.js";
import { formatSource, registerSources } from "../sources.js";
import { openDialog, openFormDialog, reloadView, showToast } from "./dialogs.js";
import { openErasureDialog } from "./erasure.js";
import { createRecordingExports } from "./exports.js";
import { createThumbnail } from "./images.js";
import { openNamingDialog } from "./naming.js";
import { createCachedRenderer } from "./pagination.js";
import { playRecording, playStoredClip } from "./player.js";

const formatTitle = (sighting) =>
  sighting.name ?? (sighting.stranger ? `Stranger ${sighting.stranger}` : "Stranger");

/** Format the time of day, or the offset if the recording has no start time. */
export const formatStartTime = (sighting) =>
  (sighting.started_at ? formatTime(sighting.started_at) : `at ${formatOffset(sighting.start_s)}`);

/** Return null for a sighting of one frame, such as a photo's. */
const formatSightingDuration = ({ start_s, end_s }) => (end_s > start_s ? formatDuration(end_s - start_s) : null);

function createSightingRow(sighting, showDate) {
  const detail = showDate && sighting.started_at
    ? formatShortDate(sighting.started_at)
    : formatSightingDuration(sighting);
  return createElement("button", { class: "row", type: "button", onclick: () => openSightingDialog(sighting.id) },
    createThumbnail(sighting.id),
    createElement("span", { class: "row-description" },
      createElement("b", { class: sighting.name === null && "unknown" }, formatTitle(sighting)),
      createMutedText("span", formatSource(sighting.source))),
    createElement("span", { class: "row-time" },
      createElement("span", {}, formatStartTime(sighting)),
      sighting.in_view ? createElement("span", { class: "badge up" }, "In view") : createMutedText("span", detail)));
}

/**
 * Return a function from sightings to their rows. Unchanged rows are reused to prevent flicker.
 * `showDate` replaces the duration with the date, for lists that have no date headings.
 */
export function createRowRenderer(showDate = false) {
  const renderRows = createCachedRenderer(
    ({ id, name, stranger, in_view, source }) => [id, name, stranger, in_view, formatSource(source)],
    (sighting) => createSightingRow(sighting, showDate));
  return (sightings) => {
    registerSources(sightings.map(({ source }) => source));
    return renderRows(sightings);
  };
}

/** Return the sighting with its stranger id, or null if it has been deleted. */
async function findSighting(sightingId) {
  const sighting = await findJson(`/sightings/${sightingId}`);
  if (sighting?.name !== null || sighting.stranger || sighting.in_view) return sighting;
  await getJson("/strangers", { limit: 1 }); // Listing strangers clusters the new sightings.
  return findJson(`/sightings/${sightingId}`);
}

function renderActions(sighting) {
  const { id, name, stranger: strangerId } = sighting;
  const eraseButton = createButton("Erase", () => openErasureDialog({ sighting: id }), "warning");
  if (name !== null) {
    return [
      eraseButton,
      createLink("Show person", buildUrl("#/person", { name }), "button"),
      createButton("Wrong person", () => openRejectDialog(sighting)),
    ];
  }
  return [
    eraseButton,
    strangerId && createLink("All their sightings", `#/stranger?id=${strangerId}`, "button"),
    createButton("Name…", () => openNamingDialog(strangerId ? `/strangers/${strangerId}` : `/sightings/${id}`), "primary"),
  ];
}

export async function openSightingDialog(sightingId) {
  const sighting = await findSighting(sightingId);
  if (!sighting) {
    reloadView();
    return showToast("That sighting was erased, or its recording was processed again.");
  }
  const startTime = sighting.started_at
    ? formatDateTime(sighting.started_at)
    : `${formatOffset(sighting.start_s)} into the recording`;
  const duration = formatSightingDuration(sighting);
  const createDetail = (term, value, title) => [createElement("dt", {}, term), createElement("dd", { title }, value)];
  const playerContainer = createElement("div");
  const dialog = openDialog(formatTitle(sighting),
    createElement("div", { class: "summary" }, createThumbnail(sightingId), createElement("dl", {},
      createDetail("When", startTime),
      sighting.in_view ? createDetail("For", "Still in view") : duration && createDetail("For", duration),
      createDetail("Where", formatSource(sighting.source), sighting.recording_path))),
    playerContainer,
    createElement("div", { class: "actions end" }, renderActions(sighting)));
  // A link to the current view fires no hashchange event, so the router would not close the dialog.
  dialog.addEventListener("click", ({ target }) => target.closest("a.button") && dialog.close());
  if (sighting.recorded) {
    const link = await requestJson("POST", `/sightings/${sightingId}/recording/link`);
    if (dialog.open) playRecording(playerContainer, sighting, link, dialog);
    if (!link.is_photo) playerContainer.after(createRecordingExports(sighting));
  } else if (sighting.recording_path) {
    setChildren(playerContainer, createElement("div", { class: "notice" },
      createElement("span", {}, "The recording was moved, deleted or changed. To play it, put the original file back at:"),
      createElement("span", {}, sighting.recording_path)));
  } else {
    await playStoredClip(playerContainer, sighting, dialog);
  }
}

function openRejectDialog({ id, name }) {
  const description = createElement("p", {}, "The sighting becomes a stranger’s, and this face is not given that name again.");
  openFormDialog(`This is not ${name}?`, description, "Remove the name", async (overrides) => {
    await requestJson("POST", buildUrl(`/sightings/${id}/reject`, overrides));
    reloadView();
    return "The timeline is corrected.";
  });
}
