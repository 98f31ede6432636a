// REST API client. The token is kept in this origin's localStorage, which other ports cannot read.

const MAX_UPLOAD_BYTES = 100e6;

// Identifies the server process whose data is displayed. A restarted server refuses requests that carry it.
let serverId = null;

/** A failed request. `status` is the HTTP status, or 0 for a network error. */
export class ApiError extends Error {
  constructor({ error, remedy, choices, name }, status) {
    super(error);
    Object.assign(this, { status, remedy, choices, enrolledName: name });
  }
}

export const getToken = () => localStorage.getItem("token");

/** Store `token`, or remove it if it is null. Every tab of this origin receives a `tokenchange` event. */
export function setToken(token) {
  if (token) localStorage.setItem("token", token);
  else localStorage.removeItem("token");
  dispatchTokenChange();
}

function dispatchTokenChange() {
  serverId = null;
  dispatchEvent(new Event("tokenchange"));
}

addEventListener("storage", ({ key }) => (key === "token" || key === null) && dispatchTokenChange());

/** Return the [name, value] pairs of `fields`, with one pair per element of an array value. */
const listEntries = (fields) =>
  Object.entries(fields).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));

/** Append `parameters` to `path` as a query string, omitting empty and nullish values. An array repeats its name. */
export function buildUrl(path, parameters = {}) {
  const entries = listEntries(parameters).filter(([, value]) => value !== "" && value != null);
  return entries.length ? `${path}?${new URLSearchParams(entries)}` : path;
}

const fetchWithToken = (path, token, { headers, ...options } = {}) =>
  fetch(`/api${path}`, { ...options, headers: { ...headers, Authorization: `Bearer ${token}` } }).catch((error) => {
    if (options.signal?.aborted) throw error;
    throw new ApiError({ error: "The server is not responding. Check that streamrec is running." }, 0);
  });

/** Return whether the server accepts `token`. A token consists of printable ASCII characters. */
export const verifyToken = async (token) =>
  /^[!-~]+$/.test(token) && (await fetchWithToken("/cameras", token)).status !== 401;

/** Return the Response or throw an ApiError. A `body` other than FormData is sent as JSON. */
export async function sendRequest(method, path, { body, ...options } = {}) {
  const requestToken = getToken();
  const headers = serverId ? { "X-Server-Id": serverId } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetchWithToken(path, requestToken, { ...options, method, headers, body });
  if (response.ok) {
    serverId ??= response.headers.get("X-Server-Id");
    return response;
  }
  if (response.status === 401 && requestToken && requestToken === getToken()) dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => ({ error: `The request failed with status ${response.status}.` }));
  if (problem.remedy === "reload") dispatchEvent(new Event("serverrestart"));
  throw new ApiError(problem, response.status);
}

/** Return the parsed response body, or null for status 204. */
export async function requestJson(method, path, body) {
  const response = await sendRequest(method, path, { body });
  return response.status === 204 ? null : response.json();
}

export const getJson = (path, parameters) => requestJson("GET", buildUrl(path, parameters));

/** Return the parsed response body, or null for status 404. */
export const findJson = (path, parameters) => getJson(path, parameters).catch((error) => {
  if (error.status !== 404) throw error;
  return null;
});

/** Post one file or an array of files as `fieldName`. An array in `fields` repeats its name. */
export async function uploadFile(path, fieldName, files, fields = {}) {
  if ([files].flat().reduce((total, file) => total + file.size, 0) > MAX_UPLOAD_BYTES) {
    throw new ApiError({ error: `The file exceeds the upload limit of ${MAX_UPLOAD_BYTES / 1e6} MB.` }, 413);
  }
  const formData = new FormData();
  for (const [name, value] of listEntries({ ...fields, [fieldName]: files })) formData.append(name, value);
  return requestJson("POST", path, formData);
}

export const uploadPhoto = (path, photos, fields) => uploadFile(path, "photo", photos, fields);
