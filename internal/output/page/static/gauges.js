// Bars, and a workload's cpu and memory against their limits, as the table and the details both show them.

import {sparkline} from './chart.js';
import {html, svg} from './dom.js';
import {UNKNOWN, apart, bytes, coreLimit, cores} from './format.js';
import {share} from './model.js';
import {toneOf} from './troubles.js';
import {FIRST_READING} from './words.js';

// Draws segments of {share, tone} side by side, on a track that stands for the whole.
export function bar(...segments) {
  let used = 0;
  const rects = segments.map(({share, tone}) => {
    const width = Math.max(Math.min(share ?? 0, 1 - used), 0);
    const rect = svg('rect', {x: `${(100 * used).toFixed(1)}%`, width: `${(100 * width).toFixed(1)}%`, height: '100%', class: tone});
    used += width;
    return rect;
  });
  return svg('svg', {class: 'bar', 'aria-hidden': true}, rects);
}

export function cpuGauge(row, node) {
  if (row.firstReading) return html('span', {class: 'note', title: FIRST_READING}, 'first reading');
  return gauge({
    used: row.cpu, limit: row.cpuLimit, capacity: node.cpus, tone: toneOf(row, 'throttled'),
    texts: [apart(cores, row.cpu, row.cpuLimit)[0], coreLimit(row.cpuLimit)],
    group: row.cpuGroup, groupUse: row.cpuGroup?.rates.cpu_cores, trail: trail(row, 'cpu'),
  });
}

export const memoryGauge = (row, node) => gauge({
  used: row.memory, limit: row.memoryLimit, capacity: node.memory_bytes, tone: toneOf(row, 'near_memory_limit'),
  texts: apart(bytes, row.memory, row.memoryLimit),
  group: row.memoryGroup, groupUse: row.memoryGroup?.values.workload_group_memory_working_set_bytes, trail: trail(row, 'memory'),
});

const trail = ({sparkline: line}, name) => line && sparkline(line[name], line.breaks, line.top);

// With no limit, the bar is grey and stands for the whole node. Under a shared one, it goes on with what the others use.
function gauge({used, limit, capacity, tone, texts: [usedText, limitText], group, groupUse, trail}) {
  if (used == null) return html('span', {class: 'muted'}, UNKNOWN);
  const segments = Number.isFinite(limit)
    ? [{share: share(used, limit), tone}, {share: share(groupUse == null ? null : groupUse - used, limit), tone: `others ${tone ?? ''}`}]
    : [{share: share(used, capacity), tone: 'rest'}];
  return html('div', {class: 'gauge'},
    html('div', {class: 'reading'},
      html('span', {}, usedText), ' ',
      html('span', {class: 'muted'}, limit === Infinity ? 'no limit' : `of ${limitText}${group ? ' shared' : ''}`)),
    bar(...segments),
    trail);
}
