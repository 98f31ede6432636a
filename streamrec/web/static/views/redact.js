// View that hides the faces in an uploaded video or photo.
import { findJson, getJson, requestJson, uploadFile } from "../api.js";
import { createDropZone, createFilePicker } from "../components/photo-input.js";
import {
  createButton, createElement, createField, createHeading, createLink, createMutedText, setChildren, waitForTimeout,
} from "../dom.js";
import { formatCount } from "../format.js";

const POLL_INTERVAL_MS = 500;
const ROTATIONS = [[0, "None"], [90, "90° clockwise"], [180, "180°"], [270, "90° counterclockwise"]];

function renderResult(job) {
  const visibleFaces = job.faces.filter((face) => !face.hidden);
  const visibleNames = [...new Set(visibleFaces.map((face) => face.name))];
  const hiddenCount = job.faces.length - visibleFaces.length;
  return [
    createElement("p", {}, job.faces.length
      ? `Hidden: ${formatCount(hiddenCount, "appearance")} of a face. Visible: ${visibleNames.join(", ") || "nobody"}.`
      : "No face was found. If the video is on its side, select a rotation and try again."),
    job.missing_names.map((name) => createElement("p", {}, `${name} was not recognised with certainty, and is visible nowhere.`)),
    createMutedText("p", "Check the copy before you share it. The server deletes it after one hour."),
    job.is_video && createElement("video", { src: job.output_url, controls: true, preload: "metadata" }),
    createElement("img", { src: job.contact_sheet_url, alt: "Contact sheet: the visible faces, and frames of the copy" }),
  ];
}

/** Create a card that displays `job`, and polls it until it ends or `signal` is aborted. */
function createJobCard(job, signal) {
  const path = `/redactions/${job.id}`;
  const progressBar = createElement("progress", { max: 1, "aria-label": "Progress" });
  const actions = createElement("div", { class: "actions" });
  const content = createElement("div", {}, progressBar);
  const card = createElement("section", { class: "card redaction" },
    createElement("div", { class: "heading" }, createElement("h2", {}, job.source), actions), content);

  async function deleteJob() {
    if (await findJson(path)) await requestJson("DELETE", path);
    card.remove();
  }

  async function pollJob() {
    setChildren(actions, createButton("Cancel", deleteJob));
    while (job?.state === "running" && !signal.aborted) {
      progressBar.value = job.progress;
      await waitForTimeout(POLL_INTERVAL_MS, signal);
      job = await findJson(path);
    }
    if (!job) return card.remove();
    const isDone = job.state === "done";
    setChildren(actions, isDone && createLink("Download", job.output_url, "button primary"), createButton("Delete", deleteJob));
    setChildren(content, job.error && createElement("p", { role: "alert" }, job.error), isDone && renderResult(job));
  }

  pollJob().catch((error) => setChildren(content, createElement("p", { role: "alert" }, error.message)));
  return card;
}

export async function renderRedact(_parameters, signal) {
  const [people, jobs] = await Promise.all([getJson("/people"), getJson("/redactions")]);
  const keptPeople = createElement("div", { class: "kept-people" }, people.map(({ name }) =>
    createElement("label", {}, createElement("input", { type: "checkbox", value: name }), name)));
  const rotationSelect = createElement("select", {}, ROTATIONS.map(([value, label]) => createElement("option", { value }, label)));
  const uploadStatus = createElement("p", { role: "status" });
  const jobList = createElement("div", { class: "results" }, jobs.toReversed().map((job) => createJobCard(job, signal)));

  async function uploadFiles(files) {
    const keep = [...keptPeople.querySelectorAll(":checked")].map((checkbox) => checkbox.value);
    const errors = [];
    for (const file of files) {
      setChildren(uploadStatus, `Uploading ${file.name}…`);
      await uploadFile("/redactions", "file", file, { keep, rotate: rotationSelect.value })
        .then((job) => jobList.prepend(createJobCard(job, signal)), (error) => errors.push(`${file.name}: ${error.message} `));
    }
    setChildren(uploadStatus, errors);
  }

  return [
    createHeading("Hide faces"),
    createElement("div", { class: "redaction-options" },
      people.length > 0 && createElement("fieldset", {}, createElement("legend", {}, "Keep visible"), keptPeople),
      createField("Rotation", rotationSelect)),
    createDropZone("Drop a video or a photo of up to 100 MB. The copy has all other faces hidden, and no metadata.", uploadFiles,
      createFilePicker("Choose a file", uploadFiles, { accept: null, multiple: true }, "primary")),
    uploadStatus,
    jobList,
  ];
}
