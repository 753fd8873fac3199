// Figures as text. An unknown one (null) is a dash, never a zero.

export const UNKNOWN = '–';

const known = (format) => (value, ...rest) => (value == null ? UNKNOWN : format(value, ...rest));

export const count = known(new Intl.NumberFormat('en').format);

export const roughCount = known(new Intl.NumberFormat('en', {notation: 'compact'}).format);

export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export const cores = known((n, moreDigits = 0) => n.toFixed((n < 10 ? 2 : 1) + moreDigits));

export const coreLimit = known((n) => plural(Number(n.toFixed(3)), 'core'));

// Only none is 0%, and only all is 100%.
export const percent = known((share) => {
  if (share > 0 && share < 0.005) return '<1%';
  return share >= 0.995 && share < 1 ? '>99%' : `${Math.round(share * 100)}%`;
});

export const bytes = known((n, moreDigits = 0) => {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${Number(n.toFixed(unit === 0 ? 0 : (n < 100 ? 1 : 0) + moreDigits))} ${units[unit]}`;
});

export const byteRate = known((n) => `${bytes(n)}/s`);

// A part and its whole, with up to two more digits where they would else read the same.
export function apart(format, part, whole) {
  const moreDigits = [0, 1, 2].find((more) => format(part, more) !== format(whole, more)) ?? 0;
  return [format(part, moreDigits), format(whole, moreDigits)];
}

export const bytesOf = (part, whole) => apart(bytes, part, whole).join(' of ');

export const duration = known((seconds) => {
  for (const [unit, length] of [['d', 86400], ['h', 3600], ['min', 60]]) {
    if (seconds >= 2 * length) return `${Math.floor(seconds / length)} ${unit}`;
  }
  return `${Math.max(0, Math.floor(seconds))} s`;
});

export const sentence = (text) => (/[.!?]$/.test(text) ? text : `${text}.`);

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
