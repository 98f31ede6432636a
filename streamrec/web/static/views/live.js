// Live camera view. Frames are polled one at a time and only for visible tiles, so any number of
// cameras share two connections, and the server encodes nothing for a hidden tile.
import { buildUrl, getJson, requestJson, sendRequest } from "../api.js";
import { loadImage } from "../components/images.js";
import {
  canRetryCamera, createConfigurationNotice, formatCameraReason, formatCameraState, updateConfigurationNotice,
} from "../components/service-state.js";
import { createRowRenderer } from "../components/sightings.js";
import { createButton, createElement, createEmptyState, createHeading, createLink, setChildren, waitForTimeout } from "../dom.js";
import { startAutoRefresh } from "../events.js";
import { formatSource, registerSources } from "../sources.js";
import { renderCameraInstructions } from "./onboarding.js";

const ACTIVE_POLL_INTERVAL_MS = 100;
const IDLE_POLL_INTERVAL_MS = 1000;
const RETRY_SPINNER_DURATION_MS = 1000; // The request returns before the connection attempt ends.

function createCameraTile({ id, source }) {
  const image = createElement("img", { alt: `The latest frame of ${formatSource(source)}`, hidden: true });
  const badge = createElement("span");
  const statusOverlay = createElement("span", { class: "status-overlay" });
  const nameList = createElement("span", { class: "muted names" });
  const preview = createElement("button", { class: "preview unstyled", "aria-pressed": "false", title: "Enlarge" }, image, statusOverlay);
  const retryButton = createButton("Retry now", async () => {
    tile.updateStatus(await requestJson("POST", `/cameras/${id}/retry`));
    await waitForTimeout(RETRY_SPINNER_DURATION_MS);
  }, "retry");
  const element = createElement("figure", { class: "card camera" }, preview,
    createElement("figcaption", {}, createElement("b", {}, formatSource(source)), nameList, badge),
    retryButton);
  preview.addEventListener("click", () => {
    preview.ariaPressed = element.classList.toggle("expanded");
    tile.frameIndex = null;
  });
  const tile = {
    id, element, image, frameIndex: null, nextPollMs: 0, isVisible: false, isUp: false,
    updateStatus(status) {
      const { state, in_view } = status;
      tile.isUp = state === "up";
      retryButton.hidden = !canRetryCamera(status);
      badge.className = `badge ${state}`;
      setChildren(badge, formatCameraState(status));
      setChildren(statusOverlay, formatCameraReason(status));
      setChildren(nameList, in_view.map((name) => name ?? "Stranger").join(", "));
    },
  };
  return tile;
}

/** Repeatedly fetch a frame for the most overdue visible tile, until `signal` is aborted. */
async function pollFrames(tileById, signal) {
  while (!signal.aborted) {
    const dueTiles = [...tileById.values()].filter((tile) => tile.isVisible && tile.nextPollMs <= performance.now());
    const [tile] = document.hidden ? [] : dueTiles.sort((a, b) => a.nextPollMs - b.nextPollMs);
    if (!tile) {
      await waitForTimeout(30, signal);
      continue;
    }
    const startMs = performance.now();
    tile.nextPollMs = Infinity;
    const sizePx = Math.round(Math.min(1920, Math.max(320, tile.element.clientWidth * Math.min(devicePixelRatio, 2))));
    const path = buildUrl(`/cameras/${tile.id}/picture`, { size: sizePx, after: tile.frameIndex });
    const response = await sendRequest("GET", path, { signal }).catch(() => null);
    if (response?.status === 200 && await loadImage(tile.image, response)) {
      tile.frameIndex = response.headers.get("X-Frame");
      tile.image.hidden = false;
      tile.image.parentNode.style.aspectRatio = tile.image.naturalWidth / tile.image.naturalHeight;
    }
    tile.nextPollMs = startMs + (response && tile.isUp ? ACTIVE_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS);
  }
}

export async function renderLive(_parameters, signal) {
  const tileById = new Map();
  const configurationNotice = createConfigurationNotice();
  const emptyState = createEmptyState("No camera is connected", renderCameraInstructions());
  const cameraGrid = createElement("div", { class: "cameras" });
  const sightingList = createElement("div", { class: "card list" });
  const layout = createElement("div", { class: "live" }, cameraGrid,
    createElement("section", { "aria-label": "Latest sightings" },
      sightingList, createLink("Whole timeline", "#/timeline", "button load-more")));
  const renderRows = createRowRenderer(true);
  const visibilityObserver = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      const tile = tileById.values().find(({ element }) => element === target);
      if (tile) tile.isVisible = isIntersecting;
    }
  });
  signal.addEventListener("abort", () => visibilityObserver.disconnect());

  /** Add and remove tiles, because a reload of the configuration file can change the cameras. */
  function updateTiles(cameras) {
    registerSources(cameras.map(({ source }) => source));
    for (const { id, element } of tileById.values()) {
      if (cameras.some((camera) => camera.id === id)) continue;
      visibilityObserver.unobserve(element);
      tileById.delete(id);
    }
    for (const camera of cameras) {
      if (!tileById.has(camera.id)) {
        tileById.set(camera.id, createCameraTile(camera));
        visibilityObserver.observe(tileById.get(camera.id).element);
      }
      tileById.get(camera.id).updateStatus(camera);
    }
    setChildren(cameraGrid, cameras.map(({ id }) => tileById.get(id).element));
    layout.hidden = !cameras.length;
    emptyState.hidden = !layout.hidden;
  }

  async function refreshView() {
    const [configuration, cameras, sightings] = await Promise.all([
      getJson("/configuration"),
      getJson("/cameras"),
      getJson("/sightings", { newest_first: true, in_view: true, limit: 6 }),
    ]);
    updateConfigurationNotice(configurationNotice, configuration);
    updateTiles(cameras);
    setChildren(sightingList, sightings.length
      ? renderRows(sightings)
      : createElement("p", { class: "muted padded" }, "Nobody has been seen yet."));
  }
  await refreshView();
  startAutoRefresh(refreshView, signal, 2000);
  // One polling loop for each of the two connections.
  pollFrames(tileById, signal);
  pollFrames(tileById, signal);
  return [createHeading("Live"), configurationNotice, emptyState, layout];
}
