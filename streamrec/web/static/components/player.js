// Playback of a live sighting's stored clip, and of a recording. A recording is transcoded if the browser cannot decode it or seek in it.
import { findJson, requestJson, sendRequest } from "../api.js";
import { createElement, setChildren } from "../dom.js";
import { startAutoRefresh } from "../events.js";
import { formatOffset } from "../format.js";

const PRE_ROLL_S = 1;
// Browsers disagree on the timeline of a file whose first timestamp is not 0, so seeking in it is unreliable.
const MAX_FIRST_TIMESTAMP_S = 0.1;

const createVideo = (src) =>
  Object.assign(createElement("video", { src, controls: true, playsinline: true, autoplay: true }), { muted: true });

function createCloseSignal(dialog) {
  const controller = new AbortController();
  dialog.addEventListener("close", () => controller.abort());
  return controller.signal;
}

/** Close the HTTP connection of `video`. */
function releaseVideo(video) {
  video.removeAttribute("src");
  video.load();
}

/** Play the stored clip of a live sighting inside `container` until `dialog` closes. An unfinished clip plays once it is stored. */
export async function playStoredClip(container, sighting, dialog) {
  const signal = createCloseSignal(dialog);
  async function startPlayback() {
    const { url } = await requestJson("POST", `/sightings/${sighting.id}/clip/link`);
    if (signal.aborted) return;
    const video = createVideo(url);
    const errorNotice = createElement("div", { class: "notice" }, "The clip was erased, or this browser cannot play it.");
    video.addEventListener("error", () => video.replaceWith(errorNotice), { signal });
    signal.addEventListener("abort", () => releaseVideo(video));
    setChildren(container, video, createElement("p", { class: "small" },
      createElement("a", { href: url, download: `sighting-${sighting.id}.mp4` }, "Download the clip")));
  }
  if (sighting.has_clip) return startPlayback();
  startAutoRefresh(async () => {
    if (!container.hasChildNodes() && (await findJson(`/sightings/${sighting.id}`))?.has_clip) await startPlayback();
  }, signal);
}

/** Play `sighting` inside `container` until `dialog` closes. `link` is the response of the recording's link route. */
export function playRecording(container, sighting, link, dialog) {
  if (link.is_photo) return void setChildren(container, createElement("img", { class: "recorded-photo", src: link.url, alt: "The photo" }));
  const startS = Math.max(0, sighting.start_s - PRE_ROLL_S);
  const signal = createCloseSignal(dialog);

  async function playTranscodedClip() {
    setChildren(container, createElement("p", { class: "muted", "aria-busy": "true" }, "Converting the clip…"));
    const downloadLink = createElement("a", { href: link.url, download: true }, "Download the whole recording");
    try {
      const response = await sendRequest("GET", `/sightings/${sighting.id}/clip`, { signal });
      const clipUrl = URL.createObjectURL(await response.blob());
      signal.addEventListener("abort", () => URL.revokeObjectURL(clipUrl));
      setChildren(container,
        Object.assign(createVideo(clipUrl), { loop: true }),
        createElement("p", { class: "muted small" },
          `This browser cannot play the recording reliably, so this is an excerpt from ${formatOffset(startS)}. `, downloadLink));
    } catch (error) {
      setChildren(container, createElement("div", { class: "notice" }, error.message, downloadLink));
    }
  }

  if (Math.abs(link.first_timestamp_s) > MAX_FIRST_TIMESTAMP_S) return void playTranscodedClip();
  // Playback pauses at the end time of the media fragment, while the face is still visible.
  const video = createVideo(`${link.url}#t=${startS},${Math.max(sighting.end_s, startS + 0.1)}`);
  video.addEventListener("error", playTranscodedClip, { once: true, signal });
  // With an unsupported video codec, a browser plays only the audio and fires no error event.
  video.addEventListener("loadedmetadata", () => video.videoWidth || playTranscodedClip(), { signal });
  signal.addEventListener("abort", () => releaseVideo(video));
  setChildren(container, video);
}
