// Everything about one workload, living or gone.

import {age, ago, clockTime} from './clock.js';
import {ending} from './columns.js';
import {html} from './dom.js';
import {byteRate, bytes, bytesOf, coreLimit, cores, count, duration, percent, roughCount} from './format.js';
import {cpuGauge, memoryGauge} from './gauges.js';
import {howOften, toneOfIncident} from './incidents.js';
import {appKey, fullness, lastExit} from './model.js';
import {appTitle} from './names.js';
import {gapNotice} from './notices.js';
import {pastSection} from './past.js';
import {lastLookTable, processSection} from './processes.js';
import {runsOf, runsSection} from './runs.js';
import {facts, link, names, section, table} from './sections.js';
import {spaceSection} from './space.js';
import {FIRST_READING, ownerOf, why} from './words.js';

// replies are those of /history, /runs and /processes, as far as they have come. reading is for pastSection.
export function workloadDetails(row, picture, replies, reading) {
  const {workload} = row;
  const labels = Object.entries(workload.labels ?? {});
  const started = row.live ? workload.values.workload_start_time_seconds : null;
  const parts = [
    html('div', {class: 'story'},
      !row.live && !lastExit(row) && html('p', {class: 'notice'}, ending(row), '.'),
      row.incidents.map((incident) => incidentNotice(incident, picture, replies.history))),
    row.live && html('div', {class: 'pair'}, cpuSection(row, picture), memorySection(row, picture)),
    pastSection(replies.history, row, runsOf(row, replies.runs), picture.state, reading),
    row.live && processSection(replies.processes),
    runsSection(row, replies.runs),
    row.live && workload.gaps.length > 0 && section('What is missing', workload.gaps.map(gapNotice)),
    row.live && [networkSection(row, picture), diskSection(row)],
    spaceSection(row, picture.state),
    appSection(workload, picture.state.apps),
    section('Identity', names(
      ['Kind', workload.kind ? `${workload.kind} (${workload.orchestrator})` : workload.orchestrator],
      ['Running for', started != null && age(started)],
      ['Restarts', workload.values?.workload_restarts_total != null && count(workload.values.workload_restarts_total)],
      ['Health', row.live && workload.health], ['Image', workload.image], ['Namespace', workload.namespace], ['Pod', workload.pod],
      ['Id', workload.id], ['Cgroup', workload.cgroup])),
    labels.length > 0 && section('Labels', names(...labels.map(([key, value]) => [key, value || '""']))),
  ];
  // Each part has an element even while it is empty, so that one that appears does not push the focus out of another.
  return parts.map((part) => html('div', {}, part));
}

function incidentNotice(incident, {incidentsSince}, history) {
  // The exporter has the minutes before an incident only if it was there.
  const isBeforeCharts = incident.time >= incidentsSince && incident.time < history?.body?.times[0];
  const known = (value, format) => value != null && format(value);
  const often = howOften(incident);
  return html('div', {class: `notice ${toneOfIncident(incident) ?? ''}`},
    html('p', {}, html('strong', {}, why(incident))),
    facts(
      ['When', [clockTime(incident.time, true), ', ', ago(incident.time)]],
      ['Charts', isBeforeCharts && link({'data-minutes': incident.stamp}, 'Its last minutes')],
      ['How often', often],
      ['Ran for', known(incident.ran_seconds, duration)],
      ['Peak memory', known(incident.memory_peak_bytes, bytes)],
      ['CPU time', known(incident.cpu_seconds, duration)],
      ['Exit status', known(incident.exit_code, String)],
      ['Limit of', incident.cause === 'oom_parent_limit' && incident.memory_limit_cgroup]),
    lastLookTable(incident.processes));
}

function cpuSection(row, {state}) {
  const {values} = row.workload;
  const group = row.cpuGroup;
  return section('CPU',
    row.firstReading ? html('p', {class: 'muted'}, `${FIRST_READING}.`) : cpuGauge(row, state.node),
    group && shared(group, `${cores(group.rates.cpu_cores)} of ${coreLimit(group.values.workload_group_cpu_limit_cores)}`,
      fullness(group.rates.cpu_cores, group.values.workload_group_cpu_limit_cores)),
    facts(
      [row.throttledByGroup ? 'Throttled by the shared limit' : 'Throttled periods', percent(row.throttled)],
      ['Time stalled', percent(row.stalls.cpu)],
      ['Tasks', count(values.workload_pids) + (values.workload_pids_limit ? ` of ${count(values.workload_pids_limit)}` : '')]));
}

function memorySection(row, {state}) {
  const {values} = row.workload;
  const groups = new Set([row.memoryGroup, row.headroomGroup].filter(Boolean));
  return section('Memory',
    memoryGauge(row, state.node),
    [...groups].map((group) => {
      const {workload_group_memory_working_set_bytes: used, workload_group_memory_limit_bytes: limit} = group.values;
      return shared(group, bytesOf(used, limit), fullness(used, limit));
    }),
    facts(
      ['Headroom', row.headroom != null && bytes(row.headroom)],
      ['Slowed above', values.workload_memory_high_bytes != null && bytes(values.workload_memory_high_bytes)],
      ['Time stalled', percent(row.stalls.memory)],
      ...(values.workload_memory_bytes ?? []).map(({type, value}) => [type, bytes(value)])));
}

const shared = ({cgroup}, use, full) =>
  html('p', {class: 'shared muted', title: cgroup}, `It shares the limit of ${ownerOf(cgroup)}, which is ${percent(full)} full: ${use}.`);

function networkSection({workload: {rates, values, network}}, {byId}) {
  return section('Network',
    facts(['In', byteRate(rates.network_receive_bytes)], ['Out', byteRate(rates.network_transmit_bytes)],
      ['Reported by', network === 'host' ? 'nobody: it is on the host’s network' : byId.get(network)?.title]),
    totals(values, (series) => series.nic, [
      ['Received', 'workload_network_receive_bytes_total', bytes], ['Sent', 'workload_network_transmit_bytes_total', bytes],
      ['Drops in', 'workload_network_receive_drops_total', roughCount], ['Drops out', 'workload_network_transmit_drops_total', roughCount]]));
}

function diskSection({stalls, workload: {rates, values}}) {
  return section('Disk',
    facts(['Read', byteRate(rates.io_read_bytes)], ['Write', byteRate(rates.io_written_bytes)], ['Time stalled', percent(stalls.io)]),
    totals(values, (series) => series.dev + (series.stacked === 'true' ? ' (stacked)' : ''), [
      ['Read', 'workload_io_read_bytes_total', bytes], ['Written', 'workload_io_written_bytes_total', bytes],
      ['Reads', 'workload_io_reads_total', roughCount], ['Writes', 'workload_io_writes_total', roughCount]]));
}

// A table with a line for each interface or device, and a column for each [heading, metric, format].
function totals(values, nameOf, columns) {
  const cell = (name, [, metric, format]) => format(values[metric]?.find((series) => nameOf(series) === name)?.value);
  return table(['In total', ...columns.map(([heading]) => heading)],
    (values[columns[0][1]] ?? []).map(nameOf).map((name) => [name, ...columns.map((column) => cell(name, column))]));
}

function appSection(workload, apps) {
  const app = apps.find((candidate) => appKey(candidate) === appKey(workload));
  if (!app) return null;
  const {workload_starts_total: starts, workload_exits_total: exits, workload_oom_kills_total: kills, workload_last_exit_code: status} = app.values;
  // A new app's counters are held at zero for a while, whatever has happened.
  if (!starts && !exits && !kills) return null;
  return section(`All workloads of the app ${appTitle(app)}`,
    facts(['Starts', count(starts)], ['Exits', count(exits)], ['Last exit status', count(status)], ['Processes OOM-killed', count(kills)]));
}
