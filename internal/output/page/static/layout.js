// Which columns fit in the table, and how wide each is. The names get their room first. Sizes are in pixels.

const WIDTHS = {cpu: 184, memory: 204, throttled: 96, pressure: 80, network: 128, disk: 140, space: 88, incident: 104};
const SPARKLINE_WIDTH = 72;
// In the order in which they give way, after the sparklines.
const EXPENDABLE = ['network', 'disk', 'space', 'pressure', 'throttled', 'incident'];

const NAME_PADDING = 32;
const LEAST_NAME_WIDTH = 200;
// Under a name that has a line of its own, the figures share the row with its badge.
const STACKED_WIDTHS = {...WIDTHS, cpu: 96, memory: 116, network: 116, disk: 128, incident: 92, throttled: 88};

const ruler = document.createElement('canvas').getContext('2d');
// Letters differ in width, so the widest name is sought among several of the longest.
const MEASURED_NAMES = 20;

export function widestName(rows) {
  ruler.font = `500 14px ${getComputedStyle(document.body).fontFamily}`;
  const longest = rows.map(({title}) => title).sort((a, b) => b.length - a.length).slice(0, MEASURED_NAMES);
  return Math.max(0, ...longest.map((title) => ruler.measureText(title).width));
}

// Gives {columns, widths, sparklines, stacked}. The column that is sorted by always shows.
export function layOut(offered, sorted, tableWidth, nameWidth) {
  const room = tableWidth - Math.max(nameWidth + NAME_PADDING, LEAST_NAME_WIDTH);
  const needs = (columns) => columns.reduce((sum, {key}) => sum + (WIDTHS[key] ?? 0), 0);
  const without = (keys) => offered.filter((column) => column === sorted || !keys.includes(column.key));
  if (needs(offered) + 2 * SPARKLINE_WIDTH <= room) {
    return {columns: offered, widths: {...WIDTHS, cpu: WIDTHS.cpu + SPARKLINE_WIDTH, memory: WIDTHS.memory + SPARKLINE_WIDTH}, sparklines: true};
  }
  for (let dropped = 0; dropped <= EXPENDABLE.length; dropped++) {
    const columns = without(EXPENDABLE.slice(0, dropped));
    if (needs(columns) <= room) return {columns, widths: WIDTHS};
  }
  // With the name out of the way, a wide table has room for every figure again.
  if (needs(offered) + LEAST_NAME_WIDTH <= tableWidth) return {columns: offered, widths: WIDTHS, stacked: true};
  return {columns: without(EXPENDABLE.includes(sorted.key) ? [...EXPENDABLE, 'cpu'] : EXPENDABLE), widths: STACKED_WIDTHS, stacked: true};
}
