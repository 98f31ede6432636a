// View for enrolling a new person.
import { createNameInput, openFormDialog } from "../components/dialogs.js";
import { createEnrolmentForm } from "../components/enrolment-form.js";
import { createPhotoGrid } from "../components/photo-grid.js";
import { createBackLink, createButton, createElement, createField, createHeading, setChildren } from "../dom.js";

const showPeople = () => location.assign("#/people");

/** Leave the view, after a confirmation if any photo has not been added. */
function finishEnrolment(unresolvedSummaries) {
  if (!unresolvedSummaries.length) return showPeople();
  const list = createElement("ul", { class: "upload-results" },
    unresolvedSummaries.map((summary) => createElement("li", { class: "rejected" }, createElement("span", {}, summary))));
  openFormDialog("Some photos are not added", list, "Leave anyway", showPeople, "");
}

export async function renderAddPerson() {
  const [input] = createNameInput({ required: true, autofocus: true, pattern: ".*\\S.*" });
  const photoContainer = createElement("div");
  const doneButton = createButton("Done", () => finishEnrolment(enrolmentForm.listUnresolved()), "primary");
  doneButton.hidden = true;
  const enrolmentForm = await createEnrolmentForm({
    getName: () => input.reportValidity() && input.value.trim(),
    onNameAccepted: (name) => (input.value = name),
    async onAdded(name) {
      doneButton.hidden = false;
      setChildren(photoContainer, (await createPhotoGrid(name)).content);
    },
  });
  return [
    createBackLink("People", "#/people"),
    createHeading("Add a person", doneButton),
    createElement("div", { class: "name-field" }, createField("Name", input)),
    enrolmentForm.content,
    photoContainer,
  ];
}
