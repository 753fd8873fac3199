// Why a workload ended, in plain words.

import {bytes, capital} from './format.js';

const SIGNALS = {1: 'SIGHUP', 2: 'SIGINT', 3: 'SIGQUIT', 4: 'SIGILL', 6: 'SIGABRT', 7: 'SIGBUS', 8: 'SIGFPE', 9: 'SIGKILL', 11: 'SIGSEGV', 13: 'SIGPIPE', 15: 'SIGTERM'};

export const isKill = ({kind, cause}) => kind === 'oom_kill' || Boolean(cause?.startsWith('oom'));

// The group that has a limit, as one of its workloads would say it.
export const ownerOf = (cgroup) => (/pod[0-9a-f_-]{32,36}(\.slice)?$/.test(cgroup) ? 'its pod' : cgroup.split('/').at(-1));

// Takes an incident, or a workload that is not running, which has only a cause.
export function why(incident) {
  const {kind, cause, exit_code: status, signal} = incident;
  if (kind === 'unhealthy') return 'failed its health check';
  if (kind === 'node_down') return 'went down without a shutdown';
  if (isKill(incident)) return `${kind === 'oom_kill' ? 'one of its processes was killed' : 'killed'} ${whereKilled(incident)}`;
  switch (cause) {
    case 'error': return status == null ? 'exited with an error' : `exited with status ${status}`;
    case 'signal': return `ended by ${SIGNALS[signal] ?? (signal == null ? 'a signal' : `signal ${signal}`)}`;
    case 'timeout': return 'ran past its time limit or missed its watchdog';
    case 'start_failed': return 'could not be started';
    case 'unhealthy': return 'stopped for failing its health check';
    case 'evicted': return 'evicted from the node';
    case 'node_down': return 'ended when the node went down';
    case 'completed': return 'finished its work';
    case 'stopped': return 'stopped on request';
    default: return 'ended for a reason that is not known';
  }
}

function whereKilled({cause, memory_limit_bytes: limit, memory_limit_cgroup: cgroup}) {
  const size = limit == null ? 'memory' : bytes(limit);
  switch (cause) {
    case 'oom_own_limit': return `at its own ${size} limit`;
    case 'oom_parent_limit': return `at the ${size} limit of ${cgroup ? ownerOf(cgroup) : 'a group above it'}`;
    case 'oom_node': return 'when the node ran out of memory';
    case 'oom_daemon': return 'by systemd-oomd, for memory pressure';
    default: return 'for lack of memory';
  }
}

// One or two words, for a table's cell.
export const label = (incident) => (isKill(incident) ? 'OOM kill' : capital((incident.cause ?? incident.kind).replaceAll('_', ' ')));

export const isFailure = ({cause}) => ![null, 'completed', 'stopped', 'unknown'].includes(cause);

export const NAMELESS = 'It ended before the exporter could learn its name';
export const FIRST_READING = 'A rate needs two readings, so it comes with the next step';
