// Turns a /state document into what the page shows. Unknown stays null throughout.

import {count} from './format.js';

const RECENT_KILL_SECONDS = 15 * 60;

// The sum of the figures that are known, or null if none is.
export const total = (figures) => figures.reduce((sum, n) => (n == null ? sum : (sum ?? 0) + n), null);

export const share = (part, whole) => (part == null || !whole ? null : part / whole);

export function toPicture(state) {
  const now = Date.parse(state.time) / 1000;
  const apps = new Map(state.apps.map((app) => [appKey(app), toApp(app, now)]));
  const rows = state.workloads.map((workload) => toRow(workload, apps.get(appKey(workload)), state.node, now));
  return {state, now, apps: [...apps.values()], rows};
}

const appKey = (app) => JSON.stringify([app.appname, app.entrypoint, app.orchestrator]);

const appTitle = (app) => [app.appname, app.entrypoint].filter(Boolean).join('/');

// A unit's id is its name. A name that lacks the app's, such as that of a container in a pod, says too little.
function titleOf(workload) {
  const name = workload.name || (workload.kind === 'process' ? workload.id : '');
  return name && name.includes(workload.appname) ? name : appTitle(workload) || workload.id;
}

function toApp(app, now) {
  const killAge = app.last_oom_kill && now - Date.parse(app.last_oom_kill) / 1000;
  const kills = app.values.workload_oom_kills_total;
  // A new app's counters are held at zero for a while, but a kill that has a time did happen.
  const held = kills === 0 && killAge != null;
  return {
    title: appTitle(app) || 'an unnamed workload',
    starts: held ? null : app.values.workload_starts_total,
    exits: held ? null : app.values.workload_exits_total,
    exitCode: app.values.workload_last_exit_code,
    kills: held ? 1 : kills,
    killsText: held ? '1+' : count(kills),
    killAge,
    recentlyKilled: killAge != null && killAge < RECENT_KILL_SECONDS,
  };
}

function toRow(workload, app, node, now) {
  const {rates, values} = workload;
  const stalls = {cpu: rates.cpu_stall_share, memory: rates.memory_stall_share, io: rates.io_stall_share};
  const [stalledOn, stall] = Object.entries(stalls).filter(([, n]) => n != null).sort((a, b) => b[1] - a[1])[0] ?? [];
  const started = values.workload_start_time_seconds;
  return {
    id: workload.id,
    workload,
    app,
    title: titleOf(workload),
    age: started == null ? null : now - started,
    cpu: rates.cpu_cores,
    // No limit is Infinity. The cpu limit of a workload that has none is the node's size.
    cpuLimit: values.workload_cpu_limit_cores === (node.cpus ?? NaN) ? Infinity : values.workload_cpu_limit_cores,
    memory: values.workload_memory_working_set_bytes,
    memoryLimit: values.workload_memory_limit_bytes ?? (workload.gaps.some(({reason}) => reason.includes('memory.max')) ? null : Infinity),
    throttled: rates.throttled_share,
    stalls,
    stall,
    stalledOn,
    network: total([rates.network_receive_bytes, rates.network_transmit_bytes]),
    disk: total([rates.io_read_bytes, rates.io_written_bytes]),
  };
}
