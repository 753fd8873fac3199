// The table's columns: what each shows, and what it sorts by.

import {ago} from './clock.js';
import {html} from './dom.js';
import {UNKNOWN, byteRate, bytes, percent} from './format.js';
import {cpuGauge, memoryGauge} from './gauges.js';
import {toneOfIncident} from './incidents.js';
import {lastExit, spaceOf} from './model.js';
import {opener} from './names.js';
import {TROUBLES, toneOf} from './troubles.js';
import {isKill, label, why} from './words.js';

// A column with live has figures only for a workload that runs. One with collector is there only while that is on.
export const COLUMNS = [
  {key: 'name', label: 'Workload', value: (row) => row.title, ascending: true, cell: nameCell},
  {key: 'cpu', label: 'CPU', hint: 'Cores in use, against the limit', live: true, value: (row) => row.cpu, cell: cpuGauge},
  {key: 'memory', label: 'Memory', hint: 'Working set, against the limit', live: true, value: (row) => row.memory, cell: memoryGauge},
  {
    key: 'throttled', label: 'Throttled', hint: 'Share of periods in which its cpu quota, or a shared one, ran out', live: true,
    value: (row) => row.throttled,
    cell: (row) => figure(percent(row.throttled), toneOf(row, 'throttled'), !row.throttled, row.throttledByGroup && 'shared'),
  },
  {
    key: 'pressure', label: 'Stalled', hint: 'Share of time in which a task waited, for the worst of cpu, memory and io', live: true,
    value: (row) => row.stall,
    cell: (row) => figure(percent(row.stall), toneOf(row, 'stalled'), !(row.stall >= 0.005), row.stalledOn),
  },
  {key: 'network', label: 'Network', live: true, value: (row) => row.network, cell: networkCell},
  {
    key: 'disk', label: 'Disk', live: true, value: (row) => row.disk,
    cell: ({workload: {rates}}) => pair(['read', rates.io_read_bytes], ['write', rates.io_written_bytes]),
  },
  {
    key: 'space', label: 'Space', hint: 'Writable layer and logs', collector: 'disk', value: spaceOf,
    cell: (row) => figure(bytes(spaceOf(row)), null, !spaceOf(row)),
  },
  {
    key: 'incident', label: 'Incident', hint: 'The latest incident of this very workload',
    value: (row) => row.incidents[0]?.time,
    cell: ({incidents: [latest]}) => latest && figure(label(latest), toneOfIncident(latest), false, ago(latest.time)),
  },
];

export function badges(row) {
  const {health} = row.workload;
  return [
    row.state !== 'running' && html('span', {class: `badge ${toneOf(row, 'down') ?? 'plain'}`}, row.state),
    row.live && health && health !== 'healthy' && html('span', {class: `badge ${toneOf(row, 'unhealthy') ?? ''}`}, health),
  ];
}

// Why a workload that is not running ended, and when. Its incident knows more than its runtime's record does.
export function ending(row) {
  const {workload, state, ended} = row;
  if (state === 'created') return ['Never started'];
  const exit = lastExit(row);
  if (row.unlisted && !exit) return [state === 'gone' ? 'No longer on the node' : 'Not running, and its runtime cannot be asked'];
  const time = ended ?? exit?.time;
  return [why(exit ?? workload), time != null && [', ', ago(time)]];
}

// What a row says of its workload's condition, for the filter.
export function searchWords(row) {
  const {workload, incidents, troubles} = row;
  return [
    row.state, row.live && workload.health, row.live ? networkNote(row) : ending(row)[0],
    ...troubles.map((name) => TROUBLES[name]?.label),
    ...incidents.map((incident) => (isKill(incident) ? 'OOM killed' : label(incident))),
  ].filter(Boolean);
}

function nameCell(row) {
  const {kind, orchestrator, namespace, image} = row.workload;
  const origin = [namespace, kind, orchestrator, image?.split('/').at(-1)].filter(Boolean).join(' · ');
  return [
    html('div', {class: 'title'}, opener(row)),
    html('div', {class: 'note'}, badges(row), html('span', {class: 'origin'}, origin)),
  ];
}

const networkNote = ({network, workload}) =>
  network == null && workload.network && workload.network !== 'own' && (workload.network === 'host' ? 'host network' : 'shared');

function networkCell(row) {
  const {rates} = row.workload;
  return networkNote(row) ? html('span', {class: 'note'}, networkNote(row)) : pair(['in', rates.network_receive_bytes], ['out', rates.network_transmit_bytes]);
}

function figure(text, tone, quiet, note) {
  if (quiet) return html('span', {class: 'muted'}, text);
  return [html('div', {class: tone}, text), note && html('div', {class: 'note'}, note)];
}

function pair(...flows) {
  if (flows.every(([, rate]) => rate == null)) return html('span', {class: 'muted'}, UNKNOWN);
  return flows.map(([direction, rate]) =>
    html('div', {class: rate ? 'flow' : 'flow muted'}, byteRate(rate), ' ', html('span', {class: 'note'}, direction)));
}
