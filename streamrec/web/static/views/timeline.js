// View of sightings and camera outages, newest first.
import { buildUrl, getJson } from "../api.js";
import { downloadCsv, openClipDialog } from "../components/exports.js";
import { buildQuery, createFilterForm, readFilters } from "../components/log-filters.js";
import { createPaginator } from "../components/pagination.js";
import { openRetentionDialog } from "../components/retention.js";
import { createRowRenderer } from "../components/sightings.js";
import { createButton, createElement, createEmptyState, createHeading, setChildren } from "../dom.js";
import { startAutoRefresh } from "../events.js";
import { capitalizeText, formatDate, formatDuration, formatTime, getEntryTime } from "../format.js";
import { formatSource, listSources } from "../sources.js";

const MAX_OUTAGES = 500;

function createOutageRow({ source, started_at, ended_at, reason }) {
  const duration = formatDuration((new Date(ended_at ?? Date.now()) - new Date(started_at)) / 1000);
  return createElement("div", { class: "row outage" },
    createElement("span", { class: "row-description" },
      createElement("b", {}, `No video from ${formatSource(source)}`),
      createElement("span", {}, capitalizeText(reason))),
    createElement("span", { class: "row-time" },
      createElement("span", {}, ended_at ? formatTime(started_at) : "Now"),
      createElement("span", {}, ended_at ? duration : `for ${duration}`)));
}

/** An ongoing outage sorts at the current time, regardless of its start time. */
const getSortTime = (entry) => (entry.reason && !entry.ended_at ? new Date() : getEntryTime(entry));

/** Create the paginated list of the entries that match `query`. */
function createEntryList(query) {
  const list = createElement("div", { class: "day-groups" });
  const renderRows = createRowRenderer();
  const groupByLabel = new Map();
  const fetchSightings = (limit) => getJson("/sightings", { ...query, limit });
  const { loadItems, loadMoreButton } = createPaginator("Show earlier", fetchSightings, async (sightings, hasMore) => {
    const since = hasMore ? getEntryTime(sightings.at(-1)).toJSON() : query.since;
    renderEntries(sightings, await getJson("/outages", { source: query.source, since, until: query.until, limit: MAX_OUTAGES }));
  });

  function renderDayGroup([label, entries]) {
    if (!groupByLabel.has(label)) {
      groupByLabel.set(label, [createElement("h2", {}, label), createElement("div", { class: "card list" })]);
    }
    const [heading, card] = groupByLabel.get(label);
    return [heading, setChildren(card, entries.map(([, row]) => row))];
  }

  function renderEntries(sightings, outages) {
    const entries = [
      ...renderRows(sightings).map((row, index) => [sightings[index], row]),
      ...outages.map((outage) => [outage, createOutageRow(outage)]),
    ];
    entries.sort(([a], [b]) => getSortTime(b) - getSortTime(a));
    const entriesByDay = Map.groupBy(entries, ([entry]) => formatDate(getSortTime(entry)));
    const hasFilters = query.name || query.unknown || query.source || query.since || query.until;
    setChildren(list,
      [...entriesByDay].map(renderDayGroup),
      !sightings.length && (hasFilters
        ? createEmptyState("Nobody matches", "Try other days, or everyone.")
        : createEmptyState("Nobody has been seen yet", "Each face that a camera sees appears here by itself.")));
  }

  return { loadItems, content: [list, loadMoreButton] };
}

const buildLogQuery = (filters) => ({ ...buildQuery(filters), newest_first: true, in_view: true });

export async function renderTimeline(parameters, signal) {
  const filterForm = createFilterForm(parameters, await getJson("/people"), listSources());
  const listContainer = createElement("div");
  let filters = readFilters(filterForm);
  let entryList = null;

  async function refreshList() {
    const requestFilters = filters;
    try {
      const { loadItems, content } = (entryList ??= createEntryList(buildLogQuery(filters)));
      await loadItems();
      if (requestFilters === filters) setChildren(listContainer, content);
    } catch (error) {
      if (error.status === 0 && listContainer.hasChildNodes()) return; // The offline banner reports it.
      if (requestFilters === filters) setChildren(listContainer, createEmptyState(null, error.message));
    }
  }

  filterForm.addEventListener("change", () => {
    filters = readFilters(filterForm);
    entryList = null;
    history.replaceState(null, "", buildUrl("#/timeline", filters));
    refreshList();
  });
  await refreshList();
  startAutoRefresh(refreshList, signal);
  return [
    createHeading("Timeline",
      createButton("Retention", openRetentionDialog),
      createButton("Export CSV", () => downloadCsv(buildLogQuery(filters))),
      createButton("Export clips", () => openClipDialog(buildQuery(filters)))),
    filterForm,
    listContainer,
  ];
}
