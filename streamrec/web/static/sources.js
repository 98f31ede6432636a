// Display labels of sources. A recording's label is the shortest path suffix that no other known source has.
import { getJson } from "./api.js";

const knownSources = new Set();
const sourceCountBySuffix = new Map();

/** Return the suffixes of a recording's path, shortest first. A URL or camera label is its only suffix. */
function listSuffixes(source) {
  if (source.includes("://") || !/\.\w{2,5}$/.test(source)) return [source];
  const components = source.split(/[\\/]/);
  return components.map((_, index) => components.slice(-index - 1).join("/"));
}

export function registerSources(sources) {
  for (const source of new Set(sources).difference(knownSources)) {
    knownSources.add(source);
    for (const suffix of listSuffixes(source)) sourceCountBySuffix.set(suffix, (sourceCountBySuffix.get(suffix) ?? 0) + 1);
  }
}

export const listSources = () => [...knownSources];

/** Replace the known sources with those in the log. */
export async function loadSources() {
  const sources = await getJson("/sources");
  knownSources.clear();
  sourceCountBySuffix.clear();
  registerSources(sources);
}

export function formatSource(source) {
  registerSources([source]);
  return listSuffixes(source).find((suffix) => sourceCountBySuffix.get(suffix) === 1) ?? source;
}
