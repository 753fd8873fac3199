// The charts of one workload's history.

import {UNITS, chart} from './chart.js';
import {clockTime, parseTime} from './clock.js';
import {html} from './dom.js';
import {duration} from './format.js';
import {failureNotice} from './notices.js';
import {link, section} from './sections.js';
import {isFailure, why} from './words.js';

// An incident is marked if it came within so many steps of the last point, which may be the step before it.
const MARK_STEPS = 3;

// series has the label of each line, by its name in /history.
const CHARTS = [
  {title: 'CPU', unit: UNITS.cores, limit: 'cpu_limit_cores', shared: 'cpu_limit_shared', series: {cpu_cores: 'cores'}},
  {title: 'Memory', unit: UNITS.bytes, limit: 'memory_limit_bytes', shared: 'memory_limit_shared', series: {workload_memory_working_set_bytes: 'working set'}},
  {title: 'Throttled', unit: UNITS.share, series: {throttled_share: 'own limit', group_throttled_share: 'shared limit'}},
  {title: 'Memory headroom', unit: UNITS.bytes, series: {workload_memory_headroom_bytes: 'left before a kill'}},
  {title: 'Stalled', unit: UNITS.share, series: {cpu_stall_share: 'cpu', memory_stall_share: 'memory', io_stall_share: 'io'}},
  {title: 'Network', unit: UNITS.byteRate, series: {network_receive_bytes: 'in', network_transmit_bytes: 'out'}},
  {title: 'Disk', unit: UNITS.byteRate, series: {io_read_bytes: 'read', io_written_bytes: 'write'}},
];

// reply is that of /history: {body}, {failure} with any earlier body, {missing} or, while it is on its way, null.
// incident is the time of the one whose last minutes were asked for, if any.
export function pastSection(reply, row, runs, state, {cursor, incident}) {
  const back = incident && html('p', {}, link({'data-minutes': ''}, 'Back to the latest'));
  const note = (text) => section('History', back, html('p', {class: 'muted'}, text));
  if (!state.history_seconds) return note('The exporter keeps none, since --web.history is 0.');
  if (!reply) return note('Loading…');
  if (reply.missing) return note(`None is kept. The exporter keeps the last ${duration(state.history_seconds)}, and the minutes before an incident that it saw.`);
  if (!reply.body) return section('History', back, failureNotice(reply));

  const past = reply.body;
  const {times, workload} = past;
  const marks = marksOf(row, runs)
    .filter(({time}) => time >= times.at(-1) - state.history_seconds && time <= times.at(-1) + MARK_STEPS * state.step_seconds);
  const charts = CHARTS
    .map(({title, unit, limit, shared, series}) => ({
      title, unit, times, marks, cursor,
      limits: limit && {label: workload[shared] ? 'shared limit' : 'limit', values: past[limit]},
      series: Object.entries(series).map(([name, label]) => ({label, values: past[name]})).filter(({values}) => values.some((value) => value != null)),
    }))
    .filter(({series}) => series.length > 0);
  const heading = incident ? `History, before ${clockTime(parseTime(incident), true)}` : `History${workload.running ? '' : ', up to its last reading'}`;
  return section(heading,
    html('div', {}, back, failureNotice(reply)),
    charts.length > 0
      ? html('div', {class: reply.failure ? 'charts outdated' : 'charts'}, charts.map(chart))
      : html('p', {class: 'muted'}, 'No value was known at any step.'));
}

// An incident has only the first and the last of its repeats, and the runs have each end between them.
function marksOf(row, runs) {
  const events = [
    ...runs.filter((run) => run.id === row.id && run.ended && isFailure(run)).map((run) => [parseTime(run.ended), run]),
    ...row.incidents.flatMap((incident) => [[incident.firstTime, incident], [incident.time, incident]]),
  ];
  const distinct = new Map(events.map(([time, event]) => [`${clockTime(time, true)} ${event.cause}`, {time, label: `${clockTime(time, true)}: ${why(event)}`}]));
  return [...distinct.values()];
}
