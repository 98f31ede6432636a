// Dialog for the retention periods of face images.
import { getJson, requestJson } from "../api.js";
import { createElement, createField, createMutedText } from "../dom.js";
import { formatCount } from "../format.js";
import { openFormDialog } from "./dialogs.js";
import { createSelect } from "./log-filters.js";

export async function openRetentionDialog() {
  const retention = await getJson("/retention");
  const createDaysInput = (value, attributes) => createElement("input", { type: "number", min: 0, value, ...attributes });
  const strangerInput = createDaysInput(retention.stranger_days, { required: true });
  const namedInput = createDaysInput(retention.named_days, { placeholder: "No limit" });
  const keepSelect = createSelect("keep_faces", "", [
    ["", `No change (${formatCount(retention.kept_recording_count, "recording")} kept)`],
    ["true", "Keep them searchable"],
    ["false", "Let them expire too"],
  ]);
  const content = [
    createMutedText("p", "Older face images are erased for good. The sightings stay in the timeline, and enrolled photos are kept."),
    createField("Days to keep strangers’ faces", strangerInput),
    createField("Days to keep named people’s faces", namedInput),
    createField("Faces in recordings", keepSelect),
  ];
  openFormDialog("Retention", content, "Save", async () => {
    await requestJson("PATCH", "/retention", {
      stranger_days: strangerInput.valueAsNumber,
      named_days: namedInput.value ? namedInput.valueAsNumber : null,
      keep_faces: keepSelect.value ? keepSelect.value === "true" : null,
    });
    return "The retention periods are saved.";
  });
}
