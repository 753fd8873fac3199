// Who is in trouble now. The exporter decides that, and names each workload's troubles in /state.

import {SteadyList, heldNote} from './aim.js';
import {ago} from './clock.js';
import {byId, html, patch} from './dom.js';
import {bytes, count, percent} from './format.js';
import {downSources, share} from './model.js';
import {opener} from './names.js';
import {isKill} from './words.js';

// word is for the filter. severity puts the worst first, and is null for a workload of which it cannot be told.
// Without collector, it cannot be told of any. A rare one has a line only while some workload has it.
export const TROUBLES = {
  down: {
    label: 'Down', word: 'down', tone: 'bad',
    severity: (row) => row.ended ?? 0,
    describe: (row) => row.state,
  },
  oom_killed: {
    label: 'OOM-killed', word: 'oom', tone: 'bad', collector: 'lifecycle',
    severity: (row) => lastKill(row) ?? 0,
    describe: (row) => lastKill(row) != null && ago(lastKill(row)),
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
  forks_refused: {
    label: 'Forks refused', word: 'forks', tone: 'warn', rare: true,
    severity: () => 0,
    describe: ({workload: {values}}) => values.workload_pids_limit != null && `limit ${count(values.workload_pids_limit)}`,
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

const lastKill = (row) => row.incidents.find(isKill)?.time;

// Only a runtime can list what does not run.
export const mayLackDown = (state) => !state.collectors.includes('state') || downSources(state).length > 0;

// The class that colours a figure, or null while all is well.
export const toneOf = (row, name) => (row.troubles.includes(name) ? TROUBLES[name].tone : null);

const named = new Map(Object.keys(TROUBLES).map((name) => [name, new SteadyList(byId('troubles'))]));

export function showTroubles(picture) {
  const lines = Object.keys(TROUBLES).map((name) => line(name, picture));
  patch(byId('troubles'), html('h2', {}, 'Right now', heldNote(...named.values())), html('ul', {}, lines));
}

function line(name, picture) {
  const {label, word, tone, severity, describe, rare} = TROUBLES[name];
  const sufferers = picture.rows.filter((row) => toneOf(row, name)).sort((a, b) => severity(b) - severity(a));
  const [worst] = named.get(name).arrange(sufferers, picture.refresh, 1);
  if (rare && !worst) return null;
  const nameless = picture.incidents.some(({row, troubles}) => !row && troubles.includes(name));
  const others = sufferers.filter((row) => row !== worst).length;
  return html('li', {class: `trouble ${word} ${sufferers.length > 0 || nameless ? tone : ''}`},
    html('h3', {}, label),
    worst
      ? html('p', {}, opener(worst), html('span', {}, toneOf(worst, name) ? describe(worst) : 'no longer'))
      : html('p', {class: 'muted'}, nameless ? 'A process in no workload' : verdict(name, picture)),
    others > 0 && html('button', {class: 'link', 'data-filter': `is:${word}`}, `+${count(others)}`, html('span', {}, ' more')));
}

function verdict(name, {running, state}) {
  const {collector, severity} = TROUBLES[name];
  if (collector && !state.collectors.includes(collector)) return 'Not known';
  if (name === 'down' && mayLackDown(state)) return 'Not known';
  if (running.length === 0 || running.some((row) => severity(row) != null)) return 'None';
  return running.every((row) => row.firstReading) ? 'Known at the next step' : 'Not known';
}
