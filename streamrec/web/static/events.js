// Automatic refresh of views. A browser allows six connections per server across all tabs, so
// only a visible tab keeps the event stream open.
import { getToken, sendRequest } from "./api.js";
import { waitForTimeout } from "./dom.js";

const RETRY_DELAY_MS = 2000;
const POLL_INTERVAL_MS = 5000;
const THROTTLE_INTERVAL_MS = 700; // A recording produces hundreds of events per second.
const serverEvents = new EventTarget();
let streamController;

/** Close the event stream, and reopen it if there is a token and the tab is visible. */
export async function restartEventStream() {
  streamController?.abort();
  const offlineBanner = document.getElementById("offline");
  offlineBanner.hidden = true;
  if (!getToken() || document.hidden) return;
  const { signal } = (streamController = new AbortController());
  while (!signal.aborted) {
    try {
      const reader = (await sendRequest("GET", "/events", { signal })).body.getReader();
      offlineBanner.hidden = true;
      // Views query the log instead of parsing events, so they also recover after a disconnection.
      while (!(await reader.read()).done) serverEvents.dispatchEvent(new Event("message"));
    } catch {
      offlineBanner.hidden = signal.aborted;
    }
    await waitForTimeout(RETRY_DELAY_MS, signal);
  }
}

/**
 * Call `refreshView` after server events until `signal` is aborted.
 * It is also called every `pollIntervalMs`, because other processes log without sending events.
 */
export async function startAutoRefresh(refreshView, signal, pollIntervalMs = POLL_INTERVAL_MS) {
  let isStale = false;
  let lastRefreshMs = performance.now();
  serverEvents.addEventListener("message", () => (isStale = true), { signal });
  while (true) {
    await waitForTimeout(THROTTLE_INTERVAL_MS, signal);
    if (signal.aborted) return;
    if (document.hidden || !(isStale || performance.now() - lastRefreshMs > pollIntervalMs)) continue;
    isStale = false;
    lastRefreshMs = performance.now();
    await refreshView().catch((error) => console.warn(error)); // The offline banner reports connection errors.
  }
}
