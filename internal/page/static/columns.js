// The table's columns: what each shows, and what it sorts by.

import {html, legible} from './dom.js';
import {UNKNOWN, byteRate, duration, percent} from './format.js';
import {cpuGauge, memoryGauge} from './gauges.js';
import {toneOf} from './troubles.js';

export const COLUMNS = [
  {key: 'name', label: 'Workload', value: (row) => row.title, ascending: true, cell: nameCell},
  {key: 'cpu', label: 'CPU', hint: 'Cores in use, against the limit', value: (row) => row.cpu, cell: cpuGauge},
  {key: 'memory', label: 'Memory', hint: 'Working set, against the limit', value: (row) => row.memory, cell: memoryGauge},
  {
    key: 'throttled', label: 'Throttled', hint: 'Share of periods in which it ran out of its own cpu quota',
    value: (row) => row.throttled,
    cell: (row) => figure(percent(row.throttled), toneOf(row, 'throttled'), !row.throttled),
  },
  {
    key: 'pressure', label: 'Pressure', hint: 'Share of time in which a task waited, for the worst of cpu, memory and io',
    value: (row) => row.stall,
    cell: (row) => figure(percent(row.stall), toneOf(row, 'stalled'), !(row.stall >= 0.005), row.stalledOn),
  },
  {key: 'network', label: 'Network', value: (row) => row.network, cell: networkCell},
  {
    key: 'disk', label: 'Disk', value: (row) => row.disk,
    cell: ({workload: {rates}}) => pair(['read', rates.io_read_bytes], ['write', rates.io_written_bytes]),
  },
  {
    key: 'oom', label: 'OOM kills', hint: 'Kills in this app, its earlier workloads included',
    value: (row) => row.app?.kills,
    cell: (row) => figure(row.app?.killsText ?? UNKNOWN, toneOf(row, 'killed'), !row.app?.kills,
      row.app?.killAge != null && `${duration(row.app.killAge)} ago`),
  },
];

function nameCell({id, title, workload}) {
  const {kind, orchestrator, namespace, image, health} = workload;
  return [
    html('div', {class: 'title'},
      html('button', {'data-open': id, title: legible(title), 'aria-haspopup': 'dialog'}, title),
      health && health !== 'healthy' && html('span', {class: health === 'unhealthy' ? 'badge bad' : 'badge'}, health)),
    html('div', {class: 'note'}, [kind, orchestrator, namespace, image.split('/').at(-1)].filter(Boolean).join(' · ')),
  ];
}

function networkCell({network, workload}) {
  if (network == null && workload.network && workload.network !== 'own') {
    return html('span', {class: 'note'}, workload.network === 'host' ? 'host network' : 'shared');
  }
  return pair(['in', workload.rates.network_receive_bytes], ['out', workload.rates.network_transmit_bytes]);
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
