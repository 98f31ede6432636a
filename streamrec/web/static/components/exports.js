// Downloads of sightings as CSV, clips or subtitles.
import { buildUrl, sendRequest } from "../api.js";
import { createButton, createElement, createField, createMutedText } from "../dom.js";
import { openFormDialog } from "./dialogs.js";
import { downloadFile } from "./download.js";

const DEFAULT_MARGIN_S = 2;
const MAX_MARGIN_S = 3600;

/** Let the browser download `path` through a signed link, with times in the browser's zone. */
function downloadExport(path, query) {
  const timezone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return downloadFile(buildUrl(`${path}/link`, { ...query, timezone }));
}

export const downloadCsv = (query) => downloadExport("/sightings.csv", query);

export function openClipDialog(query) {
  const marginInput = createElement("input", { type: "number", min: 0, max: MAX_MARGIN_S, step: "any", value: DEFAULT_MARGIN_S, required: true });
  const content = [
    createMutedText("p", "A ZIP file with a video of each sighting. Its index.csv names any recording that is missing or damaged."),
    createField("Seconds before and after", marginInput),
  ];
  openFormDialog("Export clips", content, "Download", async () => {
    await downloadExport("/clips.zip", { ...query, margin_s: marginInput.valueAsNumber });
    return "The clips are cut while they download.";
  });
}

/** Save subtitles under the recording's name, by which players find them. */
async function downloadSubtitles(recordingPath, format) {
  const response = await sendRequest("GET", buildUrl(`/sightings.${format}`, { source: recordingPath }));
  const url = URL.createObjectURL(await response.blob());
  const stem = recordingPath.split(/[\\/]/).at(-1).replace(/\.\w+$/, "");
  createElement("a", { href: url, download: `${stem}.${format}` }).click();
  URL.revokeObjectURL(url);
}

export const createRecordingExports = ({ id, recording_path }) =>
  createElement("div", { class: "actions" },
    createButton("Export clip", () => downloadExport("/clips.zip", { id }), "subtle"),
    createButton("SRT subtitles", () => downloadSubtitles(recording_path, "srt"), "subtle"),
    createButton("WebVTT subtitles", () => downloadSubtitles(recording_path, "vtt"), "subtle"));
