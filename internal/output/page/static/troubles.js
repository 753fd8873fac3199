// Who is in trouble now. The exporter decides that, and names each workload's troubles in /state.

import {SteadyList} from './aim.js';
import {byId, html, patch} from './dom.js';
import {bytes, count, percent} from './format.js';
import {share} from './model.js';
import {opener} from './names.js';

// word is for the filter. severity puts the worst first, and is null for a workload of which it cannot be told.
// Without collector, it cannot be told of any.
export const TROUBLES = {
  down: {
    label: 'Down', word: 'down', tone: 'bad', collector: 'state',
    severity: (row) => row.ended ?? 0,
    describe: (row) => row.state,
  },
  unhealthy: {
    label: 'Unhealthy', word: 'unhealthy', tone: 'bad',
    severity: () => 0,
    describe: () => '',
  },
  near_memory_limit: {
    label: 'Near memory limit', word: 'full', tone: 'warn', collector: 'memory',
    severity: (row) => (row.headroom == null && row.memoryLimit !== Infinity ? null : 1 - (share(row.headroom, row.headroomLimit) ?? 1)),
    describe: (row) => `${bytes(row.headroom)} left`,
  },
  throttled: {
    label: 'Throttled', word: 'throttled', tone: 'warn',
    severity: (row) => (row.cpu == null ? null : row.throttled ?? 0),
    describe: (row) => percent(row.throttled),
  },
  stalled: {
    label: 'Stalled', word: 'stalled', tone: 'warn',
    severity: (row) => row.stall,
    describe: (row) => `${percent(row.stall)} ${row.stalledOn}`,
  },
};

// The class that colours a figure, or null while all is well.
export const toneOf = (row, name) => (row.troubles.includes(name) ? TROUBLES[name].tone : null);

const named = new Map(Object.keys(TROUBLES).map((name) => [name, new SteadyList(byId('troubles'))]));

export function showTroubles(picture) {
  patch(byId('troubles'), html('h2', {}, 'Right now'), html('ul', {}, Object.keys(TROUBLES).map((name) => line(name, picture))));
}

function line(name, picture) {
  const {label, word, tone, severity, describe} = TROUBLES[name];
  const sufferers = picture.rows.filter((row) => toneOf(row, name)).sort((a, b) => severity(b) - severity(a));
  const [worst] = named.get(name).arrange(sufferers, picture.refresh, 1);
  const others = sufferers.filter((row) => row !== worst).length;
  return html('li', {class: `trouble ${word} ${sufferers.length > 0 ? tone : ''}`},
    html('h3', {}, label),
    worst
      ? html('p', {}, opener(worst), html('span', {}, toneOf(worst, name) ? describe(worst) : 'no longer'))
      : html('p', {class: 'muted'}, verdict(name, picture)),
    others > 0 && html('button', {class: 'link', 'data-filter': `is:${word}`}, `+${count(others)}`, html('span', {}, ' more')));
}

function verdict(name, {running, state}) {
  const {collector, severity} = TROUBLES[name];
  if (collector && !state.collectors.includes(collector)) return 'Not known';
  if (running.length === 0 || running.some((row) => severity(row) != null)) return 'None';
  return running.every((row) => row.firstReading) ? 'Known at the next step' : 'Not known';
}
