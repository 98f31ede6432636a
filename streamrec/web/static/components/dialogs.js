// Modal dialogs and toasts. The native <dialog> element traps the focus and closes on Escape.
import { ApiError, getJson } from "../api.js";
import { createButton, createElement, createField, runExclusively, setChildren } from "../dom.js";

const TOAST_DURATION_MS = 7000;
const UNDO_TOAST_DURATION_MS = 20000;
const MAX_NAME_SUGGESTIONS = 2000;

/** Render the current view again. */
export const reloadView = () => dispatchEvent(new Event("reloadview"));

export const clearToasts = () => setChildren(document.getElementById("toasts"));

/** Show `message` in a toast, or inside the topmost open dialog, which would cover a toast. */
export function showToast(message, onUndo) {
  const dialogMessage = [...document.querySelectorAll("dialog[open] .error-message")].pop();
  if (dialogMessage) return void setChildren(dialogMessage, message);
  const toast = createElement("div", { class: "toast" },
    createElement("span", {}, message),
    onUndo && createButton("Undo", async () => {
      await onUndo();
      toast.remove();
    }));
  setChildren(document.getElementById("toasts"), toast);
  setTimeout(() => toast.remove(), onUndo ? UNDO_TOAST_DURATION_MS : TOAST_DURATION_MS);
}

export function openDialog(title, ...content) {
  const closeButton = createButton("×", () => dialog.close(), "subtle close");
  closeButton.ariaLabel = "Close";
  const dialog = createElement("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    createElement("div", { class: "heading" }, createElement("h2", {}, title), closeButton),
    createElement("p", { class: "error-message", role: "alert" }),
    content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const formatNameConflict = (enrolledName) =>
  `${enrolledName} is already in People. If this is someone else, enter another name.`;

/**
 * Open a form. `onSubmit(overrides)` returns the success message, or `{ message, onUndo }`.
 *
 * If it throws an ApiError, the dialog stays open and shows the message. If the error has a remedy,
 * a button submits again with the request fields that resolve it in `overrides`.
 */
export function openFormDialog(title, content, submitLabel, onSubmit, submitClassName = "primary") {
  const submitButton = createElement("button", { class: submitClassName }, submitLabel);
  const refusal = createElement("div", { class: "notice", role: "alert" });

  function renderRefusal({ message, remedy, enrolledName }, overrides) {
    const createOverrideButton = (label, fields) => createButton(label, () => submitForm({ ...overrides, ...fields }));
    if (remedy === "existing") {
      return [
        createElement("span", {}, formatNameConflict(enrolledName)),
        createOverrideButton(`Add to ${enrolledName}`, { name: enrolledName, existing: true }),
      ];
    }
    return [
      createElement("span", {}, message),
      remedy === "force" && createOverrideButton(`${submitLabel} anyway`, { force: true }),
    ];
  }

  const submitForm = (overrides) => runExclusively(submitButton, async () => {
    try {
      const result = await onSubmit(overrides);
      dialog.close();
      if (result) showToast(result.message ?? result, result.onUndo);
    } catch (error) {
      if (!(error instanceof ApiError) || !dialog.open) throw error;
      setChildren(refusal, renderRefusal(error, overrides)).scrollIntoView({ block: "nearest" });
    }
  });
  const handleSubmit = (event) => {
    event.preventDefault();
    submitForm({});
  };
  // An override applies only to the input that was refused.
  const dialog = openDialog(title, createElement("form", { onsubmit: handleSubmit, oninput: () => setChildren(refusal) },
    content,
    refusal,
    createElement("div", { class: "actions end" }, createButton("Cancel", () => dialog.close()), submitButton)));
  dialog.querySelector("input, form button").focus();
}

/** `onSubmit(name, overrides)` is as in `openFormDialog`. */
export function openNameDialog(title, description, submitLabel, onSubmit, initialName = "") {
  const [input, datalist] = createNameInput({ value: initialName, required: true }, initialName ? null : () => true);
  openFormDialog(title, [description, createField("Name", [input, datalist])], submitLabel,
    (overrides) => onSubmit(input.value, overrides));
  input.select();
}

/** Return an <input> and a <datalist> of the enrolled names that satisfy `isSuggested`; none if it is omitted. */
export function createNameInput(attributes, isSuggested) {
  const datalistId = `names-${Math.random().toString(36).slice(2)}`;
  const datalist = createElement("datalist", { id: datalistId });
  if (isSuggested) {
    getJson("/people").then((people) => setChildren(datalist,
      people.filter(({ name }) => isSuggested(name)).slice(0, MAX_NAME_SUGGESTIONS)
        .map(({ name }) => createElement("option", { value: name }))));
  }
  return [createElement("input", { list: datalistId, maxlength: 200, autocomplete: "off", ...attributes }), datalist];
}
