// The sign-in view, and the onboarding view that is shown while the database is empty.
import { setToken, verifyToken } from "../api.js";
import { createElement, createField, createLink, createMutedText, setChildren } from "../dom.js";
import { formatCount } from "../format.js";

const INVALID_TOKEN_MESSAGE = "The token is not valid for this server.";

/** Return the token in the fragment of `link`, or null if there is none. */
export const parseSignInLink = (link) => new URLSearchParams(link.match(/#(token=.*)/)?.[1]).get("token");

/** Signing in leaves the URL unchanged, so a deep link opens its view. */
export function renderSignIn(isTokenRejected) {
  const input = createElement("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const errorMessage = createElement("p", { class: "error-message", role: "alert" }, isTokenRejected && INVALID_TOKEN_MESSAGE);
  const handleSubmit = async (event) => {
    event.preventDefault();
    const linkOrToken = input.value.trim();
    const token = parseSignInLink(linkOrToken) ?? linkOrToken;
    if (await verifyToken(token)) setToken(token);
    else setChildren(errorMessage, INVALID_TOKEN_MESSAGE);
  };
  return createElement("form", { class: "card padded narrow", onsubmit: handleSubmit },
    createElement("h1", {}, "Sign in"),
    createMutedText("p", "Open the link that ", createElement("code", {}, "streamrec serve"),
      " printed when it started, or paste it here. The link changes when it is started again."),
    errorMessage,
    createField("Link or token", input),
    createElement("div", { class: "actions end" }, createElement("button", { class: "primary" }, "Sign in")));
}

export const renderCameraInstructions = () => [
  "Stop streamrec and start it again with a camera or a recording: ",
  createElement("code", {}, "streamrec serve 0"), " for the built-in camera, or ",
  createElement("code", {}, "streamrec serve door.mp4"), ".",
];

const createStepCard = (title, description, link) =>
  createElement("li", { class: "card padded" }, createElement("h2", {}, title), createMutedText("p", description), link);

export function renderOnboarding(cameras) {
  return [
    createElement("h1", {}, "Welcome"),
    createMutedText("p", "Nobody has been added or seen yet. Three steps get you going."),
    createElement("ol", { class: "steps" },
      cameras.length
        ? createStepCard("Check the video",
          `streamrec is watching ${formatCount(cameras.length, "source")}. Every face is noted in the timeline.`,
          createLink("See it live", "#/live", "button"))
        : createStepCard("Connect a camera", renderCameraInstructions()),
      createStepCard("Add people you know",
        "Drop in a few photos of each, or let them look into a camera.",
        createLink("Add a person", "#/add", "button primary")),
      createStepCard("Name the others",
        "Everyone else is listed as a stranger. Name them once and they are known next time.",
        createLink("See strangers", "#/strangers", "button"))),
    createElement("p", { class: "muted small" }, "Faces are personal data. Tell people about the camera, and ask before you add them."),
  ];
}
