// Formatting of numbers, dates and times in the browser's locale and time zone.

const TIME_FORMAT = new Intl.DateTimeFormat([], { timeStyle: "short" });
const FULL_DATE_FORMAT = new Intl.DateTimeFormat([], { dateStyle: "full" });
const SHORT_DATE_FORMAT = new Intl.DateTimeFormat([], { dateStyle: "medium" });

export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${count.toLocaleString()} ${count === 1 ? singular : plural}`;

export const capitalizeText = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const formatTime = (timestamp) => TIME_FORMAT.format(new Date(timestamp));

/** Return "Today", "Yesterday" or the date in `dateFormat`. */
export function formatDate(timestamp, dateFormat = FULL_DATE_FORMAT) {
  const date = new Date(timestamp);
  const referenceDate = new Date();
  for (const label of ["Today", "Yesterday"]) {
    if (date.toDateString() === referenceDate.toDateString()) return label;
    referenceDate.setDate(referenceDate.getDate() - 1);
  }
  return dateFormat.format(date);
}

export const formatShortDate = (timestamp) => formatDate(timestamp, SHORT_DATE_FORMAT);

export const formatDateTime = (timestamp) => `${formatShortDate(timestamp)}, ${formatTime(timestamp)}`;

export function formatDuration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** Format an offset into a recording as m:ss or h:mm:ss. */
export function formatOffset(seconds) {
  const formatTwoDigits = (value) => String(Math.floor(value) % 60).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  const prefix = hours ? `${hours}:${formatTwoDigits(seconds / 60)}` : Math.floor(seconds / 60);
  return `${prefix}:${formatTwoDigits(seconds)}`;
}

/** Return the Date by which a sighting or outage is sorted. */
export const getEntryTime = (entry) => new Date(entry.started_at ?? entry.logged_at);

/** Remove diacritics and convert to lower case. */
export const normalizeText = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
