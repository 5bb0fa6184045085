// Numbers, times and dates as people read them.

const two = (number) => String(number).padStart(2, "0");

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;

/** A place in a recording: 4:07, or 1:04:07. */
export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export function exactClock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${clock(tenths / 10)}.${tenths % 10}`;
}

/** The seconds in "247.5", "4:07.5" or "1:04:07", or null. */
export function parseClock(text) {
  const written = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(written)) return null;
  return written.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
}

export function length(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 60) return `${whole} s`;
  if (whole < 600) return `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ""}`;
  if (minutes < 60) return `${minutes} min`;
  return `${number(Math.floor(minutes / 60))} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

const DATE_LENGTHS = { year: 4, month: 7 };
const DATE_STYLES = { 4: { year: "numeric" }, 7: { year: "numeric", month: "short" } };

/** A recording's day, month or year in ISO form. */
export const isoDate = ({ recorded_at, date_precision }) =>
  recorded_at?.slice(0, DATE_LENGTHS[date_precision] ?? 10);

/** In UTC, as the archive filters, so that a recording keeps its day wherever it is looked at. */
export const day = (iso) =>
  new Date(iso).toLocaleDateString(undefined, {
    ...(DATE_STYLES[iso.length] ?? { dateStyle: "medium" }),
    timeZone: "UTC",
  });

export const dateOf = (recording) => recording.recorded_at && day(isoDate(recording));

export const moment = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const channelName = (channel) => `Channel ${channel + 1}`;

export const voiceName = (voice, position) => voice.speaker ?? `Voice ${position + 1}`;
