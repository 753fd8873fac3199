// What counts as trouble. The summary, the table's colours and the filter all ask here.

import {duration, percent} from './format.js';
import {share} from './model.js';
import {NEAR_MEMORY_LIMIT, STALLED, THROTTLED} from './thresholds.js';

// measure gives null where it cannot be told. A row is in trouble from the threshold up.
export const TROUBLES = {
  killed: {
    label: 'OOM-killed lately',
    tone: 'bad',
    threshold: 1,
    measure: ({app}) => (app?.kills == null ? null : Number(app.recentlyKilled)),
    describe: ({app}) => `${duration(app.killAge)} ago`,
  },
  full: {
    label: 'Near memory limit',
    tone: 'warn',
    threshold: NEAR_MEMORY_LIMIT,
    measure: (row) => share(row.memory, row.memoryLimit),
    describe: (row) => percent(share(row.memory, row.memoryLimit)),
  },
  throttled: {
    label: 'Throttled',
    tone: 'warn',
    threshold: THROTTLED,
    measure: (row) => (row.cpu == null ? null : row.throttled ?? 0),
    describe: (row) => percent(row.throttled),
  },
  stalled: {
    label: 'Stalled',
    tone: 'warn',
    threshold: STALLED,
    measure: (row) => row.stall,
    describe: (row) => `${percent(row.stall)} ${row.stalledOn}`,
  },
  unhealthy: {
    label: 'Unhealthy',
    tone: 'bad',
    threshold: 1,
    measure: (row) => Number(row.workload.health === 'unhealthy'),
    describe: () => '',
  },
};

export const suffers = (row, name) => TROUBLES[name].measure(row) >= TROUBLES[name].threshold;

// The class that colours a figure, or null while all is well.
export const toneOf = (row, name) => (suffers(row, name) ? TROUBLES[name].tone : null);
