// Views for naming, merging, splitting and dismissing strangers (clusters of unidentified sightings).
import { findJson, getJson, requestJson } from "../api.js";
import { openFormDialog, reloadView, showToast } from "../components/dialogs.js";
import { openErasureDialog } from "../components/erasure.js";
import { createThumbnail } from "../components/images.js";
import { openNamingDialog } from "../components/naming.js";
import { createCachedRenderer, createPaginatedList, createPaginator } from "../components/pagination.js";
import { createSelection, deselectItems } from "../components/selection.js";
import { formatStartTime, openSightingDialog } from "../components/sightings.js";
import {
  createBackLink, createButton, createElement, createEmptyState, createHeading, createLink, createMutedText, setChildren,
} from "../dom.js";
import { startAutoRefresh } from "../events.js";
import { formatCount, formatDateTime, formatOffset, formatShortDate } from "../format.js";
import { formatSource } from "../sources.js";

const IN_VIEW_QUERY = { unknown: true, in_view: true, newest_first: true, limit: 60 };

const getIds = (items) => items.map(({ id }) => id);

const formatSeenCount = (count) => `Seen ${count === 1 ? "once" : formatCount(count, "time")}`;

const createSourceLine = (source) => createElement("span", { class: "muted source", title: source }, formatSource(source));

async function dismissStrangers(strangers, undo, onDone = reloadView) {
  await requestJson("POST", "/strangers/dismiss", { strangers: getIds(strangers), undo });
  deselectItems(strangers);
  onDone();
  const countText = formatCount(strangers.length, "stranger");
  if (undo) showToast(`${countText} brought back.`);
  else showToast(`${countText} dismissed.`, () => dismissStrangers(strangers, true));
}

function openMergeDialog(strangers) {
  const [target, ...others] = strangers.toSorted((a, b) => a.id - b.id);
  const thumbnails = createElement("div", { class: "face-list" },
    strangers.map((stranger) => createThumbnail(stranger.best_sighting)));
  openFormDialog("Are these one person?", thumbnails, "Merge", async () => {
    await requestJson("POST", "/strangers/merge", { strangers: getIds(others), into: target.id });
    deselectItems(strangers);
    reloadView();
    return `Merged into Stranger ${target.id}.`;
  });
}

const createStrangerCard = (stranger, selection) => createElement("article", { class: "card tile" },
  createElement("a", { href: `#/stranger?id=${stranger.id}` },
    createThumbnail(stranger.best_sighting), createElement("b", {}, `Stranger ${stranger.id}`)),
  createMutedText("span", formatSeenCount(stranger.sightings)),
  createMutedText("span", stranger.start_s === null ? formatDateTime(stranger.last_at) : `at ${formatOffset(stranger.start_s)}`),
  createSourceLine(stranger.sources[0]),
  createButton("Name…", () => openNamingDialog(`/strangers/${stranger.id}`)),
  selection.createCheckbox(stranger.id, `Stranger ${stranger.id}`));

/** A sighting is assigned to a stranger only when it ends, so an ongoing one has a card of its own. */
const createInViewCard = ({ id, source }) => createElement("article", { class: "card tile" },
  createButton([createThumbnail(id), createElement("b", {}, "Stranger")], () => openSightingDialog(id), "unstyled"),
  createMutedText("span", createElement("span", { class: "badge up" }, "In view")),
  createSourceLine(source),
  createButton("Name…", () => openNamingDialog(`/sightings/${id}`)));

export async function renderStrangers(parameters, signal) {
  const dismissed = parameters.dismissed === "true";
  const selection = createSelection((strangers) => [
    strangers.length > 1 && createButton("Merge", () => openMergeDialog(strangers), "primary"),
    createButton(dismissed ? "Bring back" : "Dismiss", () => dismissStrangers(strangers, dismissed)),
  ]);
  const container = createElement("div");
  const grid = createElement("div", { class: "grid" });
  const hint = !dismissed && createMutedText("p", "Name those you know. Select several to merge or dismiss them.");
  const emptyState = dismissed
    ? createEmptyState("Nobody is dismissed", "Strangers whom you dismiss wait here.")
    : createEmptyState("No strangers", "Whoever is seen and not recognised appears here, ready to be named.");
  const renderCards = createCachedRenderer((item) => (item.sighting ? item.id : item),
    (item) => (item.sighting ? createInViewCard(item.sighting) : createStrangerCard(item, selection)));
  let inViewSightings = [];

  async function fetchStrangers(limit) {
    if (!dismissed) inViewSightings = (await getJson("/sightings", IN_VIEW_QUERY)).filter(({ in_view }) => in_view);
    return getJson("/strangers", { dismissed, limit });
  }

  const { loadItems, loadMoreButton } = createPaginator("Show more", fetchStrangers, (strangers) => {
    const inViewItems = inViewSightings.map((sighting) => ({ id: `sighting-${sighting.id}`, sighting }));
    const cards = renderCards(selection.updateItems([...inViewItems, ...strangers]));
    setChildren(container, cards.length ? [hint, setChildren(grid, cards)] : emptyState);
  });
  await loadItems();
  startAutoRefresh(loadItems, signal);
  return [
    dismissed
      ? [createBackLink("Strangers", "#/strangers"), createHeading("Dismissed")]
      : createHeading("Strangers", createLink("Dismissed", "#/strangers?dismissed=true", "button subtle")),
    container,
    loadMoreButton,
    selection.toolbar,
  ];
}

async function splitSightings(sightings) {
  const newStranger = await requestJson("POST", "/strangers/split", { sightings: getIds(sightings) });
  deselectItems(sightings);
  reloadView();
  showToast(`Moved to the new Stranger ${newStranger.id}.`);
}

export async function renderStranger({ id }, signal) {
  const backLink = createBackLink("Strangers", "#/strangers");
  const path = `/strangers/${id}`;
  let stranger = /^\d{1,15}$/.test(id) && await findJson(path);
  if (!stranger) {
    return [
      backLink,
      createHeading("Stranger not found"),
      createEmptyState(null, "There is no such stranger. They may have been named or merged, or their face has expired."),
    ];
  }
  const { dismissed } = stranger;
  const showList = () => location.replace("#/strangers");
  const selection = createSelection((sightings) => createButton("This is someone else", () => splitSightings(sightings), "primary"));
  const description = createMutedText("p");
  const renderCards = createCachedRenderer((sighting) => [sighting.id, stranger.sightings > 1], (sighting) =>
    createElement("article", { class: "card tile" },
      createButton([createThumbnail(sighting.id), createElement("b", {}, formatStartTime(sighting))],
        () => openSightingDialog(sighting.id), "unstyled"),
      sighting.started_at && createMutedText("span", formatShortDate(sighting.started_at)),
      createSourceLine(sighting.source),
      stranger.sightings > 1 && selection.createCheckbox(sighting.id, formatStartTime(sighting))));
  const fetchSightings = (limit) => getJson("/sightings", { stranger: id, newest_first: true, limit });
  const { content, loadItems } = await createPaginatedList("grid", fetchSightings, (sightings) => {
    setChildren(description, `${formatSeenCount(stranger.sightings)}.`,
      stranger.sightings > 1 && " Select any that show someone else to split them off.");
    return renderCards(selection.updateItems(sightings));
  });
  startAutoRefresh(async () => {
    const currentStranger = await findJson(path);
    if (signal.aborted) return;
    if (currentStranger?.dismissed !== dismissed) return reloadView();
    stranger = currentStranger;
    await loadItems();
  }, signal);
  return [
    backLink,
    createHeading(`Stranger ${stranger.id}`,
      dismissed
        ? createButton("Bring back", () => dismissStrangers([stranger], true))
        : createButton("Dismiss", () => dismissStrangers([stranger], false, showList)),
      createButton("Forget", () => openErasureDialog({ stranger: id }, showList), "warning"),
      createButton("Name…", () => openNamingDialog(path, showList), "primary")),
    dismissed && createElement("div", { class: "notice" }, "Dismissed: this stranger is hidden from the list."),
    description,
    content,
    selection.toolbar,
  ];
}
