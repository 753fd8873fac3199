// Figures as text. An unknown one (null) is a dash, never a zero.

export const UNKNOWN = '–';

const known = (format) => (value) => (value == null ? UNKNOWN : format(value));

export const count = known(new Intl.NumberFormat('en').format);

export const roughCount = known(new Intl.NumberFormat('en', {notation: 'compact'}).format);

export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export const cores = known((n) => n.toFixed(n < 10 ? 2 : 1));

export const coreLimit = known((n) => plural(Number(n.toFixed(2)), 'core'));

export const percent = known((share) => (share > 0 && share < 0.005 ? '<1%' : `${Math.round(share * 100)}%`));

export const bytes = known((n) => {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  let unit = 0;
  for (; n >= 1000 && unit < units.length - 1; unit++) n /= 1024;
  return `${Number(n.toFixed(unit > 0 && n < 10 ? 1 : 0))} ${units[unit]}`;
});

export const byteRate = known((n) => `${bytes(n)}/s`);

export const duration = known((seconds) => {
  for (const [unit, length] of [['d', 86400], ['h', 3600], ['min', 60]]) {
    if (seconds >= 2 * length) return `${Math.floor(seconds / length)} ${unit}`;
  }
  return `${Math.max(0, Math.floor(seconds))} s`;
});

export const sentence = (text) => (/[.!?]$/.test(text) ? text : `${text}.`);
