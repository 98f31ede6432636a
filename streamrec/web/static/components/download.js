// Downloads that the browser streams to disk. It cannot send the token, so the URL is signed.
import { requestJson } from "../api.js";
import { createElement } from "../dom.js";

/** `linkPath` is an API path that returns a signed URL. */
export async function downloadFile(linkPath) {
  const { url } = await requestJson("POST", linkPath);
  createElement("a", { href: url, download: true }).click();
}
