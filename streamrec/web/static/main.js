// Entry point: authentication, and routing from the URL fragment to a view.
import { ApiError, getJson, getToken, setToken, verifyToken } from "./api.js";
import { clearToasts, showToast } from "./components/dialogs.js";
import { updateHistoryState } from "./components/pagination.js";
import { createButton, createElement, createEmptyState, setChildren } from "./dom.js";
import { restartEventStream } from "./events.js";
import { loadSources } from "./sources.js";
import { renderAddPerson } from "./views/add-person.js";
import { renderAttendance } from "./views/attendance.js";
import { renderCompare } from "./views/compare.js";
import { renderLive } from "./views/live.js";
import { parseSignInLink, renderOnboarding, renderSignIn } from "./views/onboarding.js";
import { renderPeople } from "./views/people.js";
import { renderPerson } from "./views/person.js";
import { renderRedact } from "./views/redact.js";
import { renderSearch } from "./views/search.js";
import { renderStatus } from "./views/status.js";
import { renderStranger, renderStrangers } from "./views/strangers.js";
import { renderTimeline } from "./views/timeline.js";

// A view receives the fragment's query parameters and a signal that is aborted on navigation.
const VIEW_BY_ROUTE = {
  live: renderLive,
  timeline: renderTimeline,
  attendance: renderAttendance,
  strangers: renderStrangers,
  stranger: renderStranger,
  people: renderPeople,
  person: renderPerson,
  add: renderAddPerson,
  search: renderSearch,
  compare: renderCompare,
  redact: renderRedact,
  status: renderStatus,
};
const SECTION_BY_ROUTE = { stranger: "strangers", person: "people", add: "people", compare: "search" };
const mainElement = document.querySelector("main");
const navElement = document.querySelector("nav");
const signOutButton = document.querySelector("#sign-out");
let viewController;
let renderedFragment = "#/";
let isTokenRejected = false;

/** Render the onboarding view if the database is empty; otherwise redirect to a section. */
async function renderDefaultView(_parameters, signal) {
  const [cameras, sightings] = await Promise.all([getJson("/cameras"), getJson("/sightings", { limit: 1 })]);
  if (!sightings.length && !(await getJson("/people")).length) return renderOnboarding(cameras);
  const section = cameras.length ? "live" : sightings.length ? "timeline" : "people";
  if (!signal.aborted) location.replace(`#/${section}`);
}

async function renderView(route, parameters, signal) {
  if (!getToken()) return renderSignIn(isTokenRejected);
  await loadSources();
  return (Object.hasOwn(VIEW_BY_ROUTE, route) ? VIEW_BY_ROUTE[route] : renderDefaultView)(parameters, signal);
}

async function renderCurrentRoute() {
  viewController?.abort();
  const { signal } = (viewController = new AbortController());
  renderedFragment = location.hash || "#/";
  const [, route = "", query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  navElement.hidden = signOutButton.hidden = !getToken();
  for (const link of navElement.children) {
    link.ariaCurrent = link.hash === `#/${SECTION_BY_ROUTE[route] ?? route}` ? "page" : null;
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  mainElement.ariaBusy = "true";
  const content = await renderView(route, Object.fromEntries(new URLSearchParams(query)), signal).catch((error) => [
    createElement("h1", {}, "The page failed to load"),
    createEmptyState(null, error.message, createButton("Try again", renderCurrentRoute)),
  ]);
  if (signal.aborted) return;
  setChildren(mainElement, content).ariaBusy = null;
  const activeLink = navElement.querySelector("[aria-current]");
  document.title = activeLink ? `${activeLink.textContent} · streamrec` : "streamrec";
  (mainElement.querySelector("[autofocus]") ?? mainElement).focus({ preventScroll: true });
}

/** Sign in if the fragment holds a valid token, and render the view. An invalid token does not end the session. */
async function handleNavigation() {
  // The token is passed in the fragment, which browsers never send to a server, even in Referer.
  const linkToken = location.hash.startsWith("#token=") ? parseSignInLink(location.hash) : null;
  if (linkToken !== null) {
    history.replaceState(null, "", renderedFragment);
    if (await verifyToken(linkToken)) return setToken(linkToken);
    isTokenRejected = true;
  }
  await renderCurrentRoute();
  scrollTo(0, history.state?.scrollY ?? 0);
  if (linkToken !== null && getToken()) showToast("That sign-in link is outdated. You are still signed in.");
}

function handleTokenChange() {
  if (getToken()) isTokenRejected = false;
  clearToasts();
  setChildren(mainElement);
  restartEventStream();
  renderCurrentRoute();
}

function handleSignOut({ type }) {
  isTokenRejected = type === "unauthorized";
  if (!isTokenRejected) history.replaceState(null, "", "#/");
  setToken(null);
}

// Back navigation restores the scroll position at which a link was clicked.
history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => target.closest("a[href^='#']") && updateHistoryState({ scrollY }));
addEventListener("hashchange", handleNavigation);
addEventListener("reloadview", renderCurrentRoute);
addEventListener("tokenchange", handleTokenChange);
addEventListener("unauthorized", handleSignOut);
signOutButton.addEventListener("click", handleSignOut);
document.addEventListener("visibilitychange", restartEventStream);
// A restarted server can have other ids, cameras and scripts.
addEventListener("serverrestart", () => {
  history.replaceState({ isServerRestarted: true }, "");
  location.reload();
}, { once: true });
// Every unhandled ApiError is displayed here, so that no action fails silently.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  if (event.reason.status !== 401) showToast(event.reason.message);
});
// By default, the browser navigates to a file that is dropped outside a drop zone.
for (const eventType of ["dragover", "drop"]) addEventListener(eventType, (event) => event.preventDefault());

if (history.state?.isServerRestarted) {
  history.replaceState(null, "");
  showToast("The server was restarted, so the page was reloaded.");
}
restartEventStream();
handleNavigation();
