// Naming a stranger or an unnamed sighting, and undoing a naming.
import { getJson, requestJson } from "../api.js";
import { createElement, createMutedText } from "../dom.js";
import { formatCount } from "../format.js";
import { openNameDialog, reloadView, showToast } from "./dialogs.js";
import { createFaceCrop } from "./photo-input.js";

export const undoNaming = (namingId) => requestJson("POST", `/namings/${namingId}/undo`);

/** Show the faces that naming enrols, and ask for the name. `path` is the API path of a stranger or sighting. */
export async function openNamingDialog(path, onNamed = reloadView) {
  const samples = await getJson(`${path}/preview`);
  const description = [
    createElement("div", { class: "face-list" }, samples.map(createFaceCrop)),
    createMutedText("p", samples.length === 1
      ? "This photo is added under the name, and is used to recognise them from now on."
      : `These ${samples.length} photos are added under the name. Cancel if any of them shows someone else.`),
  ];
  openNameDialog("Who is this?", description, "Save", async (name, overrides) => {
    const person = await requestJson("POST", `${path}/name`, { name, existing: false, ...overrides });
    onNamed();
    return {
      message: `Named ${person.name}${person.found ? `, also in ${formatCount(person.found, "other sighting")}` : ""}.`,
      async onUndo() {
        await undoNaming(person.naming);
        reloadView();
        showToast("The naming is undone.");
      },
    };
  });
}
