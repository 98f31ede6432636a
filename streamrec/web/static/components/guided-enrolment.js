// Guided enrolment: shows the server's prompts below a mirrored camera preview.
import { ApiError, buildUrl, requestJson, sendRequest, uploadPhoto } from "../api.js";
import { createElement, setChildren, waitForTimeout } from "../dom.js";
import { openDialog } from "./dialogs.js";
import { loadImage } from "./images.js";

const POLL_INTERVAL_MS = 120;
const MAX_SIDE_PX = 800;

function openServerCamera(cameraId) {
  const preview = createElement("img", { alt: "Camera preview" });
  const pollProgress = async (sessionId) => {
    const response = await sendRequest("GET", buildUrl(`/cameras/${cameraId}/picture`, { size: MAX_SIDE_PX, names: false }));
    if (response.status === 200) await loadImage(preview, response);
    return requestJson("GET", `/enrolments/${sessionId}`);
  };
  return { preview, pollProgress, stopCapture() {} };
}

async function openDeviceCamera() {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user", width: 1280 } });
  const preview = Object.assign(createElement("video", { playsinline: true }), { srcObject: stream, muted: true });
  await preview.play();
  const canvas = createElement("canvas");
  const pollProgress = async (sessionId) => {
    const scale = Math.min(1, MAX_SIDE_PX / Math.max(preview.videoWidth, preview.videoHeight));
    Object.assign(canvas, { width: preview.videoWidth * scale, height: preview.videoHeight * scale });
    canvas.getContext("2d").drawImage(preview, 0, 0, canvas.width, canvas.height);
    const frame = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    return uploadPhoto(`/enrolments/${sessionId}/frames`, frame);
  };
  return { preview, pollProgress, stopCapture: () => stream.getTracks().forEach((track) => track.stop()) };
}

/**
 * Return the final progress, or null if the user cancels. Throw an ApiError if the enrolment is refused.
 * A null `cameraId` selects the device's camera. `fields` has the request's `name`, `existing` and `force`.
 */
export async function runGuidedEnrolment(cameraId, fields) {
  const camera = cameraId === null ? await openDeviceCamera().catch(() => null) : openServerCamera(cameraId);
  if (!camera) {
    throw new ApiError({ error: "This device’s camera is unavailable. Allow camera access in the browser, or choose photos." }, 0);
  }
  const promptElement = createElement("p", { class: "prompt", role: "status" }, "Getting ready");
  const dialog = openDialog(`Adding ${fields.name}`, createElement("div", { class: "mirrored-preview" }, camera.preview), promptElement);
  let progress;
  // The server takes a frame only when it is polled, so a failed cancellation enrols nobody.
  const cancelSession = () => progress?.done === false
    && sendRequest("DELETE", `/enrolments/${progress.id}`, { keepalive: true }).catch(() => null);
  addEventListener("pagehide", cancelSession);
  try {
    progress = await requestJson("POST", "/enrolments", { ...fields, camera: cameraId });
    // In a hidden tab, nobody can check who is in front of the camera.
    while (!progress.done && dialog.open && !document.hidden) {
      [progress] = await Promise.all([camera.pollProgress(progress.id), waitForTimeout(POLL_INTERVAL_MS)]);
      if (promptElement.textContent !== progress.prompt) setChildren(promptElement, progress.prompt);
    }
    if (progress.error) throw new ApiError(progress, 422);
    return progress.done ? progress : null;
  } finally {
    removeEventListener("pagehide", cancelSession);
    camera.stopCapture();
    dialog.close();
    await cancelSession();
  }
}
