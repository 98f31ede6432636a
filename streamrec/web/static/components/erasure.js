// The dialog that lists what an erasure deletes, and erases exactly that on confirmation.
import { requestJson, uploadPhoto } from "../api.js";
import { createElement, createMutedText, setChildren } from "../dom.js";
import { formatCount, formatDateTime, formatOffset } from "../format.js";
import { formatSource } from "../sources.js";
import { clearToasts, openDialog, openFormDialog, reloadView, showToast } from "./dialogs.js";
import { createPortrait, createThumbnail } from "./images.js";
import { createCachedRenderer, createPaginatedList } from "./pagination.js";
import { createFaceSelector } from "./photo-input.js";

const getIds = (sightings) => sightings.map(({ id }) => id);

function fetchPlan({ photo, ...fields }) {
  if (photo) return uploadPhoto("/erasures/plan", photo, fields);
  const formData = new FormData();
  for (const [name, value] of Object.entries(fields)) formData.append(name, value);
  return requestJson("POST", "/erasures/plan", formData);
}

/** Create a paginated grid of faces. With `excludedIds`, each has a checkbox that removes its id from that set. */
async function createSightingGrid(sightings, excludedIds) {
  const createCard = ({ id, name, source, started_at, start_s }) => createElement("article", { class: "card tile" },
    createThumbnail(id),
    name !== null && createElement("b", {}, name),
    createMutedText("span", started_at ? formatDateTime(started_at) : `at ${formatOffset(start_s)}`),
    createElement("span", { class: "muted source", title: source }, formatSource(source)),
    excludedIds && createElement("label", { class: "tile-checkbox" }, createElement("input", {
      type: "checkbox",
      checked: !excludedIds.has(id),
      "aria-label": `Erase sighting ${id}`,
      onchange: ({ target }) => excludedIds[target.checked ? "delete" : "add"](id),
    })));
  return (await createPaginatedList("grid small", () => sightings, createCachedRenderer(({ id }) => id, createCard))).content;
}

async function renderPlan({ name, photos, sightings, matches, kept, clips, unsearched }, excludedIds) {
  const items = [
    (name !== null || sightings.length > 0) && formatCount(sightings.length, "sighting"),
    photos > 0 && formatCount(photos, "enrolled photo"),
    clips > 0 && `${formatCount(clips, "clip")} of the same cameras and times`,
  ].filter(Boolean);
  const createSection = (title, description, grid) => [createElement("h3", {}, title), createMutedText("p", description), grid];
  return [
    (items.length > 0 || matches.length > 0) && createElement("p", {}, items.length > 0 && `This erases ${new Intl.ListFormat("en").format(items)}. `,
      "This cannot be undone. Backups and exports are not changed."),
    name === null
      ? await createSightingGrid(sightings)
      : createElement("div", { class: "face-list" }, createPortrait(name)),
    matches.length > 0 && createSection(`${formatCount(matches.length, "unnamed sighting")} to erase`,
      "These match the face. Clear any that show someone else.", await createSightingGrid(matches, excludedIds)),
    kept.length > 0 && createSection(`${formatCount(kept.length, "similar sighting")} kept`,
      "These are weak matches, or attributed to someone else. To erase one, open it in the timeline.", await createSightingGrid(kept)),
    unsearched > 0 && createMutedText("p", `Not searched: ${formatCount(unsearched, "unnamed sighting")} whose faces have expired.`),
  ];
}

/** `subject` has one of `name`, `stranger`, `sighting` and `photo` (a File). */
export async function openErasureDialog(subject, onErased = reloadView) {
  let plan;
  try {
    if (subject.photo) showToast("Searching…");
    plan = await fetchPlan(subject).finally(clearToasts);
  } catch (error) {
    if (!error.choices) throw error;
    const dialog = openDialog("Whom do you want to forget?", createFaceSelector(error.choices, ({ box }) => {
      dialog.close();
      return openErasureDialog({ ...subject, box: box.join() }, onErased);
    }));
    return;
  }
  const isEmpty = () => plan.name === null && !plan.sightings.length && !plan.matches.length;
  if (isEmpty() && !plan.kept.length) return showToast("Nobody in People or in the timeline matches this photo.");
  const excludedIds = new Set();
  const content = createElement("div", {}, await renderPlan(plan, excludedIds));
  if (isEmpty()) return void openDialog("Nothing to erase", content);
  const erasedItems = subject.sighting ? "this sighting" : "these sightings";
  openFormDialog(plan.name === null ? `Erase ${erasedItems}?` : `Forget ${plan.name}?`, content, "Forget for good", async () => {
    const { name, digest } = plan;
    const sightings = name === null ? getIds(plan.sightings) : [];
    const matches = getIds(plan.matches).filter((id) => !excludedIds.has(id));
    try {
      await requestJson("POST", "/erasures", { name, digest, sightings, matches });
    } catch (error) {
      if (error.status === 409) {
        plan = await fetchPlan(subject);
        setChildren(content, await renderPlan(plan, excludedIds));
      }
      throw error;
    }
    onErased();
    return name === null ? `${formatCount(sightings.length + matches.length, "sighting")} erased.` : `${name} is forgotten.`;
  }, "danger");
}
