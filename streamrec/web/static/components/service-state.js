// The state of a camera and of the configuration file, as the Live and Status views display it.
import { createElement } from "../dom.js";
import { capitalizeText } from "../format.js";

const STATE_LABELS = { starting: "Starting", up: "Live", down: "No video", finished: "Finished", failed: "Failed" };

export const formatCameraState = ({ state, live, progress }) =>
  (state === "up" && !live ? `Reading ${Math.round(100 * (progress ?? 0))}%` : STATE_LABELS[state]);

export const formatCameraReason = ({ state, reason }) =>
  reason && (state === "down" ? `${capitalizeText(reason)}. Retrying…` : reason);

export const canRetryCamera = ({ state }) => state === "down" || state === "failed";

/** Show `configuration.error` in the notice `element`, or empty it. Unchanged text is not announced again. */
export function updateConfigurationNotice(element, { error }) {
  const text = error ? `The configuration file was not applied, so the previous settings remain in effect. ${error}` : "";
  if (element.textContent !== text) element.textContent = text;
}

export const createConfigurationNotice = () => createElement("div", { class: "notice configuration-error", role: "alert" });
