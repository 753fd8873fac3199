// A workload's cpu and memory against their limits, as the table and the details both show them.

import {bar, sparkline} from './charts.js';
import {html} from './dom.js';
import {bytes, coreLimit, cores} from './format.js';
import {share} from './model.js';
import {toneOf} from './troubles.js';

export const cpuGauge = (row, node) => gauge({
  used: row.cpu, limit: row.cpuLimit, capacity: node.cpus, format: cores, formatLimit: coreLimit,
  tone: toneOf(row, 'throttled'), trail: sparkline(row.trail.cpu, 0.05),
});

export const memoryGauge = (row, node) => gauge({
  used: row.memory, limit: row.memoryLimit, capacity: node.memory_bytes, format: bytes, formatLimit: bytes,
  tone: toneOf(row, 'full'), trail: sparkline(row.trail.memory, 2 ** 20),
});

// With no limit, the bar is grey and stands for the whole node.
function gauge({used, limit, capacity, format, formatLimit, tone, trail}) {
  if (used == null) return html('span', {class: 'muted'}, format(used));
  const limited = Number.isFinite(limit);
  return html('div', {class: 'gauge'},
    html('div', {class: 'reading'},
      html('span', {}, format(used)), ' ',
      html('span', {class: 'muted'}, limit === Infinity ? 'no limit' : `of ${formatLimit(limit)}`)),
    bar(limited ? {share: share(used, limit), tone} : {share: share(used, capacity), tone: 'rest'}),
    trail);
}
