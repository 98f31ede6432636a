// Status view: the configuration file, the cameras, the alert rules and their destinations.
import { getJson, requestJson } from "../api.js";
import { createCachedRenderer } from "../components/pagination.js";
import {
  canRetryCamera, createConfigurationNotice, formatCameraReason, formatCameraState, updateConfigurationNotice,
} from "../components/service-state.js";
import { openZoneDialog } from "../components/zone-editor.js";
import { createButton, createElement, createHeading, createMutedText, setChildren } from "../dom.js";
import { startAutoRefresh } from "../events.js";
import { capitalizeText, formatCount, formatDateTime, formatDuration } from "../format.js";
import { formatSource, registerSources } from "../sources.js";
import { renderCameraInstructions } from "./onboarding.js";

const POLL_INTERVAL_MS = 2000;
const KIND_LABELS = { webhook: "Webhook", mqtt: "MQTT", notify: "Notification" };

const createBadge = (label, state = "") => createElement("span", { class: `badge ${state}` }, label);

const createErrorText = (message) => message && createElement("p", { class: "error-message" }, message);

const createItem = (title, badge, details, ...actions) =>
  createElement("li", {},
    createElement("div", { class: "item-description" },
      createElement("div", { class: "item-title" }, createElement("b", {}, title), badge),
      details),
    createElement("div", { class: "actions" }, actions));

function createCameraItem(camera, refreshView) {
  const { id, frame_size: frameSize, canSaveZones } = camera;
  const facts = [frameSize?.join(" × "), formatCount(camera.ignore.length, "ignore zone")];
  const retryCamera = () => requestJson("POST", `/cameras/${id}/retry`).then(refreshView);
  return createItem(formatSource(camera.source), createBadge(formatCameraState(camera), camera.state),
    [
      createMutedText("p", facts.filter(Boolean).join(" · ")),
      !canSaveZones && createMutedText("p", "To draw ignore zones, list this camera in the configuration file."),
      createErrorText(formatCameraReason(camera)),
      createErrorText(camera.clip_error),
    ],
    canRetryCamera(camera) && createButton("Retry now", retryCamera),
    canSaveZones && frameSize && createButton("Ignore zones…", () => openZoneDialog(id, refreshView)));
}

function createRuleItem(rule, ruleIndex) {
  const people = rule.people.join(", ") || "Everyone";
  const schedule = [rule.hours?.replace("-", "–"), rule.weekdays.map(capitalizeText).join(", ")].filter(Boolean).join(", ");
  const details = {
    Who: rule.except_people.length ? `${people} except ${rule.except_people.join(", ")}` : people,
    Where: rule.cameras.join(", ") || "Every camera",
    When: schedule ? `${schedule} (${rule.timezone ?? "the server’s time zone"})` : "Always",
    Cooldown: rule.cooldown_s === null ? "Unlimited" : rule.cooldown_s ? formatDuration(rule.cooldown_s) : "None",
    Image: capitalizeText(rule.picture ?? "the face, in notifications only"),
    To: rule.destinations.map((destination) => createElement("div", {}, destination)),
  };
  return createItem(rule.name || `Rule ${ruleIndex + 1}`, null, [
    createElement("dl", {},
      Object.entries(details).map(([term, value]) => [createElement("dt", {}, term), createElement("dd", {}, value)])),
    rule.unknown_names.map((name) => createErrorText(`${name} is not enrolled, so this name matches nobody.`)),
  ]);
}

function createDestinationItem(status) {
  const { destination, last_delivered_at: deliveredAt, last_error: error, pending_count: pendingCount } = status;
  const facts = [
    KIND_LABELS[status.kind],
    deliveredAt ? `Last delivery: ${formatDateTime(deliveredAt)}` : "No delivery since the server started",
    pendingCount && `${formatCount(pendingCount, "alert")} queued`,
  ];
  return createItem(destination, error && createBadge("Failing", "failed"),
    [createMutedText("p", facts.filter(Boolean).join(" · ")), createErrorText(error && capitalizeText(error))]);
}

/** Return the button that sends a test alert to every destination, and the element for the results. */
function createTestAlertControls() {
  const resultList = createElement("div", { class: "test-results", role: "status" });
  async function sendTestAlert() {
    setChildren(resultList);
    const results = await requestJson("POST", "/alerts/test");
    setChildren(resultList, results.map(({ destination, delivered, error }) => (delivered
      ? createElement("p", { class: "success-message" }, `The test alert was delivered to ${destination}.`)
      : createErrorText(`The test alert to ${destination} failed: ${error}`))));
    resultList.scrollIntoView({ block: "nearest" });
  }
  return [createButton("Send test alert", sendTestAlert, "load-more"), resultList];
}

/** Return a section, and a function that lists values in it. An item is kept while `getKey(value)` is unchanged. */
function createListSection(title, emptyMessage, getKey, createListItem) {
  const list = createElement("ul", { class: "card item-list" });
  const emptyItem = createMutedText("li", createElement("span", {}, emptyMessage));
  const renderItems = createCachedRenderer(({ value, index }) => [index, getKey(value)], ({ value, index }) => createListItem(value, index));
  const updateList = (values) =>
    setChildren(list, values.length ? renderItems(values.map((value, index) => ({ value, index }))) : emptyItem);
  return [createElement("section", { "aria-label": title }, createElement("h2", {}, title), list), updateList];
}

export async function renderStatus(_parameters, signal) {
  const configurationNotice = createConfigurationNotice();
  const configurationSummary = createMutedText("p");
  const [cameraSection, updateCameras] = createListSection("Cameras", renderCameraInstructions(),
    ({ frames, last_frame_at, in_view, ...displayedFields }) => displayedFields,
    (camera) => createCameraItem(camera, refreshView));
  const [ruleSection, updateRules] = createListSection("Alert rules",
    ["No alerts are sent. Add an ", createElement("code", {}, "[[alert]]"), " table to the configuration file."],
    (rule) => rule, createRuleItem);
  const [destinationSection, updateDestinations] = createListSection("Destinations", null, (status) => status, createDestinationItem);
  destinationSection.append(...createTestAlertControls());
  async function refreshView() {
    const [configuration, cameras, rules, destinations] = await Promise.all(
      ["/configuration", "/cameras", "/alerts/rules", "/alerts/destinations"].map((path) => getJson(path)));
    updateConfigurationNotice(configurationNotice, configuration);
    const summary = configuration.path
      ? `Configuration file: ${configuration.path} · Loaded: ${formatDateTime(configuration.loaded_at)}`
      : "No configuration file is in use. To use one, start the server with --config FILE.";
    if (configurationSummary.textContent !== summary) configurationSummary.textContent = summary;
    registerSources(cameras.map(({ source }) => source));
    updateCameras(cameras.map((camera) => ({ ...camera, canSaveZones: configuration.editable_cameras.includes(camera.id) })));
    updateRules(rules);
    updateDestinations(destinations);
    destinationSection.hidden = !destinations.length;
  }
  await refreshView();
  startAutoRefresh(refreshView, signal, POLL_INTERVAL_MS);
  return [createHeading("Status"), configurationSummary, configurationNotice, cameraSection, ruleSection, destinationSection];
}
