// Turns the exporter's replies into the picture that the page shows. Unknown stays null throughout.

import {parseTime} from './clock.js';
import {tellApart, titleOf} from './names.js';

// The sum of the figures that are known, or null if none is.
export const total = (figures) => figures.reduce((sum, n) => (n == null ? sum : (sum ?? 0) + n), null);

export const share = (part, whole) => (part == null || !whole ? null : part / whole);

// A share of a limit. Use is read a moment apart from the time that has passed, and so can seem to pass it.
export const fullness = (used, limit) => (share(used, limit) == null ? null : Math.min(used / limit, 1));

export const appKey = (app) => JSON.stringify([app.appname, app.entrypoint, app.orchestrator, app.namespace ?? '']);

// A row is a workload that runs, one that its runtime lists as not running, or one that is gone but had an incident.
// log is the reply of /incidents, if there is one, and sparklines that of /history/sparklines.
export function toPicture(state, log, sparklines) {
  const groups = new Map(state.groups.map((group) => [group.cgroup, group]));
  const byId = new Map([
    ...state.workloads.map((workload) => toRunningRow(workload, groups)),
    ...state.inactive.map(toInactiveRow),
  ].map((row) => [row.id, row]));

  const incidents = (log?.incidents ?? []).map((incident) => {
    if (incident.id && !byId.has(incident.id)) byId.set(incident.id, toGoneRow(namesOf(incident), state));
    return toIncident(incident, byId.get(incident.id));
  });
  for (const incident of incidents.filter(({row}) => row)) {
    incident.row.incidents.push(incident);
    if (incident.row.unlisted) incident.row.troubles.push(...incident.troubles);
  }
  for (const line of sparklines?.workloads ?? []) {
    if (byId.has(line.id)) byId.get(line.id).sparkline = {...line, top: sparklines.height};
  }

  const rows = [...byId.values()];
  tellApart(rows);
  return {
    state, rows, byId, incidents,
    time: parseTime(state.time),
    empty: rows.length === 0 && incidents.length === 0,
    running: rows.filter((row) => row.live),
    incidentsSince: parseTime(log?.since),
    // The row as it is now, for one of an earlier picture.
    refresh: (row) => byId.get(row.id) ?? {...toGoneRow(row.workload, state), title: row.title, cutAt: row.cutAt},
  };
}

const toRow = (workload, state) =>
  ({id: workload.id, workload, state, title: titleOf(workload), troubles: workload.troubles ?? [], incidents: []});

// An incident's kind is its own, and not its workload's.
const namesOf = ({id, appname, entrypoint, orchestrator, namespace, pod, name, image}) =>
  ({id, appname, entrypoint, orchestrator, namespace, pod, name, image});

export const downSources = ({sources}) => sources.filter(({state}) => state === 'down');

// A workload that /state does not list is gone, unless a runtime that might list it cannot be asked.
export function toGoneRow(workload, state) {
  const uncertain = downSources(state).some(({name}) => (name === 'systemd') === (workload.orchestrator === 'systemd'));
  return {...toRow(workload, uncertain ? 'not known' : 'gone'), troubles: [], unlisted: true};
}

const toInactiveRow = (workload) => ({...toRow(workload, workload.state), ended: parseTime(workload.ended)});

function toIncident(incident, row) {
  const firstTime = parseTime(incident.first_time);
  const id = JSON.stringify([appKey(incident), incident.id, incident.cgroup, incident.kind, incident.cause, firstTime]);
  return {...incident, id, row, firstTime, stamp: incident.time, time: parseTime(incident.time)};
}

function toRunningRow(workload, groups) {
  const {rates, values} = workload;
  const stalls = {cpu: rates.cpu_stall_share, memory: rates.memory_stall_share, io: rates.io_stall_share};
  const [stalledOn, stall] = Object.entries(stalls).filter(([, n]) => n != null).sort((a, b) => b[1] - a[1])[0] ?? [];
  const groupOf = (resource) => groups.get(values.workload_limit_info?.find((info) => info.resource === resource)?.cgroup);
  const [binding] = values.workload_memory_headroom_limit_bytes ?? [];
  const throttled = [rates.throttled_share, rates.group_throttled_share].filter((n) => n != null);
  return {
    ...toRow(workload, workload.state),
    live: true,
    // It has been read just once, and so has no rates.
    firstReading: rates.cpu_cores == null && values.workload_cpu_seconds_total != null,
    cpu: rates.cpu_cores,
    cpuLimit: workload.cpu_limited === false ? Infinity : values.workload_cpu_limit_cores,
    cpuGroup: groupOf('cpu'),
    memory: values.workload_memory_working_set_bytes,
    memoryLimit: workload.memory_limited === false ? Infinity : values.workload_memory_limit_bytes,
    memoryGroup: groupOf('memory'),
    headroom: values.workload_memory_headroom_bytes,
    headroomLimit: binding?.value,
    headroomGroup: groups.get(binding?.cgroup),
    throttled: throttled.length > 0 ? Math.max(...throttled) : null,
    throttledByGroup: rates.group_throttled_share > (rates.throttled_share ?? 0),
    stalls,
    stall,
    stalledOn,
    network: total([rates.network_receive_bytes, rates.network_transmit_bytes]),
    disk: total([rates.io_read_bytes, rates.io_written_bytes]),
  };
}

export const spaceOf = ({workload}) => total((workload.values?.workload_disk_bytes ?? []).map(({value}) => value));

export const volumesOf = ({workload}) => (workload.values?.workload_volume_info ?? []).map(({volume}) => volume);

// The incident in which a workload that is not running ended, if it did.
export const lastExit = ({unlisted, workload, incidents}) =>
  incidents.find(({kind, cause}) => kind === 'exit' && (unlisted || cause === workload.cause));
