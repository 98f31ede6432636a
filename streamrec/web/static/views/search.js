// View that searches the sightings for the face in one or several photos.
import { buildUrl, getJson, uploadPhoto } from "../api.js";
import { downloadCsv, openClipDialog } from "../components/exports.js";
import { buildQuery, createFilterForm, readFilters } from "../components/log-filters.js";
import { createPaginatedList } from "../components/pagination.js";
import {
  createDropZone, createFaceCrop, createFaceSelector, createFilePicker, identifyFaces,
} from "../components/photo-input.js";
import { createRowRenderer } from "../components/sightings.js";
import { createButton, createElement, createEmptyState, createHeading, createLink, createMutedText, setChildren } from "../dom.js";
import { formatCount, formatShortDate } from "../format.js";
import { formatSource, listSources } from "../sources.js";

const MAX_RESULTS = 1000;
const MAX_PHOTOS = 20;
const MAX_LISTED_SOURCES = 5;

// The latest { photos, faceIndices, filters }. It is repeated when the view is rendered again, so the names are current.
let latestQuery = null;
addEventListener("tokenchange", () => (latestQuery = null));

function formatUnsearched({ source, sighting_count, first_at, last_at }) {
  const dates = first_at ? `, ${[...new Set([first_at, last_at].map(formatShortDate))].join(" to ")}` : "";
  return `${formatSource(source)}: ${formatCount(sighting_count, "sighting")}${dates}`;
}

function createUnsearchedNotice(parts) {
  const totalCount = parts.reduce((total, part) => total + part.sighting_count, 0);
  const omittedCount = parts.length - MAX_LISTED_SOURCES;
  return createElement("div", { class: "notice" }, createElement("div", {},
    createElement("b", {}, `${formatCount(totalCount, "sighting")} could not be searched, because the faces have expired.`),
    createElement("ul", {},
      parts.slice(0, MAX_LISTED_SOURCES).map((part) => createElement("li", {}, formatUnsearched(part))),
      omittedCount > 0 && createElement("li", {}, `and ${formatCount(omittedCount, "more source")}`)),
    parts.some((part) => part.is_recording) && "To rebuild the faces of recordings, run: streamrec batch PATH --again"));
}

/** `selections` is an array of { photo, face }. */
async function renderMatches(selections, filters) {
  const query = buildQuery(filters);
  const faces = selections.map(({ face }) => face);
  const matches = await uploadPhoto(buildUrl("/search", query), selections.map(({ photo }) => photo),
    { box: faces.map(({ box }) => box.join()), limit: MAX_RESULTS });
  const unsearched = await getJson("/search/unsearched", query);
  const sightings = matches.map(({ sighting }) => sighting);
  const { content } = await createPaginatedList("card list", () => sightings, createRowRenderer(true));
  const countText = matches.length === 1 ? "once" : formatCount(matches.length, "time");
  const foundTitle = `Seen ${matches.length === MAX_RESULTS ? "at least " : ""}${countText}`;
  const missingTitle = unsearched.length ? "Not found in the searchable part of the timeline" : "Not found in the timeline";
  const names = [...new Set(faces.map(({ name }) => name).filter(Boolean))];
  const exportQuery = { id: sightings.map(({ id }) => id), newest_first: true };
  return [
    createElement("div", { class: "summary" }, createFaceCrop(faces[0]), createElement("div", {},
      createElement("h2", {}, matches.length ? foundTitle : missingTitle),
      createMutedText("p",
        faces.length > 1 && `Searched with ${faces.length} photos. `,
        names.length ? `This looks like ${names.join(" or ")}.` : "This is nobody whom you have added."))),
    unsearched.length > 0 && createUnsearchedNotice(unsearched),
    matches.length > 0 && [
      createElement("div", { class: "actions" },
        createButton("Export CSV", () => downloadCsv(exportQuery)),
        createButton("Export clips", () => openClipDialog(exportQuery))),
      content,
    ],
  ];
}

export async function renderSearch() {
  const resultContainer = createElement("div", { class: "results", "aria-live": "polite" });
  const filterForm = createFilterForm(latestQuery?.filters ?? {}, await getJson("/people"), listSources());

  /** Return the selected face of one photo, and the notice or face selector that the photo needs. */
  async function selectFace(query, photo, photoIndex) {
    const createNotice = (text) => createElement("div", { class: "notice" }, `${photo.name}: ${text}`);
    const isOnlyPhoto = query.photos.length === 1;
    let faces;
    try {
      faces = await identifyFaces(photo);
    } catch (error) {
      if (isOnlyPhoto) throw error;
      return { content: createNotice(error.message) };
    }
    if (faces.length === 1) return { photo, face: faces[0] };
    if (!faces.length) {
      const advice = "Try one in which the face is larger and seen from the front.";
      return { content: isOnlyPhoto ? createEmptyState("No face in this photo", advice) : createNotice("No face was found.") };
    }
    const searchFace = (face) => runSearch({ ...query, faceIndices: { ...query.faceIndices, [photoIndex]: faces.indexOf(face) } });
    return {
      photo,
      face: faces[query.faceIndices[photoIndex]],
      content: [
        createElement("h2", {}, `Whom are you looking for${isOnlyPhoto ? "" : ` in ${photo.name}`}?`),
        createFaceSelector(faces, searchFace),
      ],
    };
  }

  async function renderResults(query) {
    if (query.photos.length > MAX_PHOTOS) throw new Error(`Choose at most ${MAX_PHOTOS} photos.`);
    const choices = await Promise.all(query.photos.map((photo, index) => selectFace(query, photo, index)));
    const selections = choices.filter(({ face }) => face);
    return [choices.map(({ content }) => content), selections.length > 0 && await renderMatches(selections, query.filters)];
  }

  /** Display the results of `query`, unless a later search has started. */
  async function runSearch(query) {
    latestQuery = query;
    setChildren(resultContainer, createElement("p", { class: "muted", "aria-busy": "true" }, "Searching…"));
    const content = await renderResults(query).catch((error) => createEmptyState(null, error.message));
    if (latestQuery === query) setChildren(resultContainer, content);
  }

  const searchPhotos = (photos) => runSearch({ photos, faceIndices: {}, filters: readFilters(filterForm) });
  filterForm.addEventListener("change", () => latestQuery && runSearch({ ...latestQuery, filters: readFilters(filterForm) }));
  if (latestQuery) await runSearch(latestQuery);
  return [
    createHeading("Search by photo", createLink("Compare two photos", "#/compare", "button")),
    createDropZone("Drop one or several photos of someone to see when they were here. The server does not keep them.", searchPhotos,
      createFilePicker("Choose photos", searchPhotos, { multiple: true }, "primary")),
    filterForm,
    resultContainer,
  ];
}
