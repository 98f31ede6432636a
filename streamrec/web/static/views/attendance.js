// View of attendance: a grid of people and days.
import { buildUrl, getJson } from "../api.js";
import { downloadFile } from "../components/download.js";
import { createPaginator } from "../components/pagination.js";
import {
  createButton, createElement, createEmptyState, createField, createHeading, createLink, createMutedText, setChildren,
} from "../dom.js";
import { formatCount, formatDuration, formatTime, normalizeText } from "../format.js";
import { formatSource, listSources } from "../sources.js";

// The grid fetches and shows at most this many days of the period. The CSV file has all of them.
const MAX_VISIBLE_DAYS = 31;
const MAX_SOURCE_OPTIONS = 500;
const LABEL_BY_STATUS = { absent: "Absent", "not seen": "Not seen", "no data": "No data" };
const DAY_FORMAT = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" });
const { timeZone: timezone } = new Intl.DateTimeFormat().resolvedOptions();

/** Dates are YYYY-MM-DD strings, which `Date` parses as UTC, so this is independent of daylight saving time. */
const addDays = (date, dayCount) => new Date(Date.parse(date) + dayCount * 86_400_000).toJSON().slice(0, 10);

const getToday = () => new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toJSON().slice(0, 10);

function createDayCell({ name, date, first_seen_at, last_seen_at, sighting_count, status }, source) {
  if (status === "present") {
    const href = buildUrl("#/timeline", { name, source, from: date, to: date });
    return createElement("td", { class: "present" }, createElement("a", { href, title: formatCount(sighting_count, "sighting") },
      formatTime(first_seen_at), createElement("br"), formatTime(last_seen_at)));
  }
  return createElement("td", { class: status === "not seen" ? "outage" : "muted" }, LABEL_BY_STATUS[status]);
}

function createGrid(rowsByPerson, source) {
  const createDayHeading = ({ date, outage_s }) => createElement("th", { scope: "col", class: outage_s > 0 && "outage" },
    DAY_FORMAT.format(new Date(date)), outage_s > 0 && createElement("small", {}, `No video ${formatDuration(outage_s)}`));
  return createElement("table", {},
    createElement("thead", {}, createElement("tr", {},
      ["Name", "Days seen"].map((label) => createElement("th", { scope: "col" }, label)), rowsByPerson[0].map(createDayHeading))),
    createElement("tbody", {}, rowsByPerson.map((rows) => createElement("tr", {},
      createElement("th", { scope: "row", title: rows[0].name }, createLink(rows[0].name, buildUrl("#/person", { name: rows[0].name }))),
      createElement("td", {}, String(rows.filter((row) => row.sighting_count).length)),
      rows.map((row) => createDayCell(row, source))))));
}

function renderCoverage({ outage_s_by_source, undated_recording_count }) {
  return createElement("div", { class: "notice" },
    Object.entries(outage_s_by_source).map(([source, outageSeconds]) =>
      createElement("span", {}, `No video from ${formatSource(source)} for ${formatDuration(outageSeconds)}.`)),
    undated_recording_count > 0
      && createElement("span", {}, `Omitted: ${formatCount(undated_recording_count, "recording")} without a start time.`));
}

function createFilterForm({ from, to, source = "", search }) {
  const createDateInput = (name, value) =>
    createElement("input", { type: "date", name, value, required: true, min: "1970-01-01", max: "9998-12-31" });
  const sources = new Set([...listSources().slice(0, MAX_SOURCE_OPTIONS), source].filter(Boolean));
  return createElement("form", { class: "filters", onsubmit: (event) => event.preventDefault() },
    createField("Find a name", createElement("input", { type: "search", name: "search", value: search })),
    createField("Where", createElement("select", { name: "source" }, createElement("option", { value: "" }, "Everywhere"),
      [...sources].map((value) => createElement("option", { value, selected: value === source }, formatSource(value))))),
    createField("From", createDateInput("from", from ?? addDays(getToday(), -6))),
    createField("To", createDateInput("to", to ?? getToday())));
}

export async function renderAttendance(parameters) {
  const filterForm = createFilterForm(parameters);
  const { from, to, source, search } = filterForm.elements;
  const container = createElement("div");
  const gridContainer = createElement("div", { class: "card attendance", tabindex: 0, role: "region", "aria-label": "Attendance grid" });
  const buildQuery = (since, until) => ({ since, until, source: source.value, timezone });
  let rowsByPerson = [];
  let requestCount = 0;

  const filterPeople = () => rowsByPerson.filter(([{ name }]) => normalizeText(name).includes(normalizeText(search.value)));
  const { loadItems, loadMoreButton } = createPaginator("Show more", filterPeople, (matches) => setChildren(gridContainer, matches.length
    ? createGrid(matches, source.value)
    : createEmptyState(null, rowsByPerson.length ? "Nobody has such a name." : "Nobody has been added yet.")));

  /** Show the days of the period from `since` on. */
  async function loadDays(since) {
    const requestIndex = (requestCount += 1);
    let content;
    try {
      if (!filterForm.checkValidity()) throw new Error("Choose the From and To dates.");
      if (from.value > to.value) throw new Error("The From date is after the To date.");
      const [until] = [addDays(since, MAX_VISIBLE_DAYS - 1), to.value].sort();
      const [rows, coverage] = await Promise.all(
        ["/attendance", "/attendance/coverage"].map((path) => getJson(path, buildQuery(since, until))));
      if (requestIndex !== requestCount) return;
      rowsByPerson = [...Map.groupBy(rows, ({ name }) => name).values()];
      await loadItems();
      content = [
        renderCoverage(coverage),
        createElement("div", { class: "actions end" },
          since > from.value && createButton("Earlier days", () => loadDays(addDays(since, -MAX_VISIBLE_DAYS))),
          until < to.value && createButton("Later days", () => loadDays(addDays(until, 1)))),
        gridContainer,
        loadMoreButton,
      ];
    } catch (error) {
      content = createEmptyState(null, error.message);
    }
    if (requestIndex === requestCount) setChildren(container, content);
  }

  async function downloadCsv() {
    if (!filterForm.reportValidity()) return;
    await downloadFile(buildUrl("/attendance.csv/link", buildQuery(from.value, to.value)));
  }

  search.addEventListener("input", loadItems);
  filterForm.addEventListener("change", ({ target }) => {
    history.replaceState(history.state, "", buildUrl("#/attendance", Object.fromEntries(new FormData(filterForm))));
    if (target !== search) loadDays(from.value);
  });
  await loadDays(from.value);
  return [
    createHeading("Attendance", createButton("Export CSV", downloadCsv)),
    createMutedText("p", "When each person was first and last seen on each day."),
    filterForm,
    container,
  ];
}
