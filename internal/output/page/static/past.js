// The charts of one workload's history.

import {UNITS, chart} from './chart.js';
import {clockTime} from './clock.js';
import {html} from './dom.js';
import {capital, duration, sentence} from './format.js';
import {section} from './sections.js';
import {why} from './words.js';

// An incident is marked if it came within so many steps of the last point, which may be the step before it.
const MARK_STEPS = 3;

// series has the label of each line, by its name in /history.
const CHARTS = [
  {title: 'CPU', unit: UNITS.cores, limit: 'cpu_limit_cores', series: {cpu_cores: 'cores'}},
  {title: 'Memory', unit: UNITS.bytes, limit: 'memory_limit_bytes', series: {workload_memory_working_set_bytes: 'working set'}},
  {title: 'Throttled', unit: UNITS.share, series: {throttled_share: 'periods'}},
  {title: 'Memory headroom', unit: UNITS.bytes, series: {workload_memory_headroom_bytes: 'left before a kill'}},
  {title: 'Stalled', unit: UNITS.share, series: {cpu_stall_share: 'cpu', memory_stall_share: 'memory', io_stall_share: 'io'}},
  {title: 'Network', unit: UNITS.byteRate, series: {network_receive_bytes: 'in', network_transmit_bytes: 'out'}},
  {title: 'Disk', unit: UNITS.byteRate, series: {io_read_bytes: 'read', io_written_bytes: 'write'}},
];

// reply is that of /history: {body}, {failure}, {missing} or, while it is on its way, null.
export function pastSection(reply, row, state, cursor) {
  const note = (text) => section('History', html('p', {class: 'muted'}, text));
  const kept = duration(state.history_seconds);
  if (!state.history_seconds) return note('The exporter keeps none, since --web.history is 0.');
  if (!reply) return note('Loading…');
  if (reply.missing) return note(`There is none. The exporter keeps ${kept} of it in memory, and no step in that time saw this workload run.`);
  if (reply.failure) return note(sentence(reply.failure));

  const past = reply.body;
  const {times, workload} = past;
  const marks = row.incidents
    .filter(({time}) => time >= times.at(-1) - state.history_seconds && time <= times.at(-1) + MARK_STEPS * state.step_seconds)
    .map((incident) => ({time: incident.time, label: `${clockTime(incident.time, true)}: ${capital(why(incident))}`}));
  const charts = CHARTS
    .map(({title, unit, limit, series}) => ({
      title, unit, times, marks, cursor, limit: workload[limit],
      series: Object.entries(series).map(([name, label]) => ({label, values: past[name]})),
    }))
    .filter(({series}) => series.some(({values}) => values.some((value) => value != null)));
  if (charts.length === 0) return note('No value was known at any step.');
  return section(workload.running ? 'History' : 'History, up to its last reading', html('div', {class: 'charts'}, charts.map(chart)));
}
