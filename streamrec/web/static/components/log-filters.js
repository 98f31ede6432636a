// The form that filters sightings by person, source and date.
import { ApiError } from "../api.js";
import { createElement, createField } from "../dom.js";
import { formatSource } from "../sources.js";

const MAX_OPTIONS = 2000;

/** Return the start of `date` plus `dayOffset` days in the browser's time zone, which may not be the server's. */
function getLocalMidnight(date, dayOffset = 0) {
  const midnight = new Date(`${date}T00:00`);
  midnight.setDate(midnight.getDate() + dayOffset);
  return midnight.toJSON();
}

/** `options` is an array of [value, label] pairs. */
export const createSelect = (name, selectedValue, options) => Object.assign(
  createElement("select", { name }, options.map(([value, label]) => createElement("option", { value }, label))),
  { value: selectedValue });

const createDateInput = (name, value) =>
  createElement("input", { type: "date", name, value, min: "1970-01-01", max: "9998-12-31" });

/** Return the first MAX_OPTIONS of `values`, plus `selectedValue`. */
const limitOptions = (values, selectedValue) =>
  [...new Set([...values.slice(0, MAX_OPTIONS), selectedValue].filter(Boolean))];

export function createFilterForm(parameters, people, sources) {
  const nameOptions = limitOptions(people.map(({ name }) => name), parameters.name).map((name) => [`=${name}`, name]);
  const sourceOptions = limitOptions(sources, parameters.source).map((source) => [source, formatSource(source)]);
  const identity = parameters.name ? `=${parameters.name}` : parameters.unknown === "true" ? "unknown" : "";
  return createElement("form", { class: "filters" },
    createField("Who", createSelect("identity", identity, [["", "Everyone"], ["unknown", "Strangers"], ...nameOptions])),
    createField("Where", createSelect("source", parameters.source ?? "", [["", "Everywhere"], ...sourceOptions])),
    createField("From", createDateInput("from", parameters.from)),
    createField("To", createDateInput("to", parameters.to)));
}

/** Return the URL parameters that `filterForm` selects. An incomplete or out-of-range date does not filter. */
export function readFilters(filterForm) {
  const { identity, source, from, to } = filterForm.elements;
  const readDate = (input) => (input.validity.valid ? input.value : "");
  return {
    name: identity.value.startsWith("=") ? identity.value.slice(1) : null,
    unknown: identity.value === "unknown" || null,
    source: source.value,
    from: readDate(from),
    to: readDate(to),
  };
}

/** Return the query parameters of the REST API for `filters`. */
export function buildQuery({ from, to, ...filters }) {
  if (from && to && from > to) throw new ApiError({ error: "The From date is after the To date." }, 400);
  return { ...filters, since: from && getLocalMidnight(from), until: to && getLocalMidnight(to, 1) };
}
