// Images that require the token. Each is fetched when it approaches the viewport.
import { buildUrl, sendRequest } from "../api.js";
import { createElement } from "../dom.js";

// With the event stream and the two camera requests, one of six connections remains for user actions.
const MAX_CONCURRENT_REQUESTS = 2;
const loadQueue = [];
let activeLoaderCount = 0;

const visibilityObserver = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    visibilityObserver.unobserve(target);
    loadQueue.push(target);
  }
  while (activeLoaderCount < MAX_CONCURRENT_REQUESTS && loadQueue.length) drainLoadQueue();
}, { rootMargin: "400px" });

async function drainLoadQueue() {
  activeLoaderCount += 1;
  while (loadQueue.length) {
    const container = loadQueue.shift();
    if (!container.isConnected) continue;
    const response = await sendRequest("GET", container.dataset.path).catch(() => null);
    const image = createElement("img", { alt: "" });
    if (response?.status === 200 && await loadImage(image, response)) container.append(image);
    else container.title = "No image is stored";
  }
  activeLoaderCount -= 1;
}

/** Decode the body of `response` into the <img> `image`, and return whether that succeeded. */
export async function loadImage(image, response) {
  try {
    image.src = URL.createObjectURL(await response.blob());
    await image.decode();
    return true;
  } catch {
    return false;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

/** Create a square that shows a placeholder until the image at the API path `path` has loaded. */
export function createFaceImage(path) {
  const container = createElement("span", { class: "face", "data-path": path });
  visibilityObserver.observe(container);
  return container;
}

export const createPortrait = (name) => createFaceImage(buildUrl("/people/portrait", { name }));

export const createThumbnail = (sightingId) => createFaceImage(`/sightings/${sightingId}/thumbnail`);
