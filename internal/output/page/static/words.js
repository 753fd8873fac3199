// Words for how a workload ended, and for what is not known.

import {capital} from './format.js';

export const isKill = ({kind, cause}) => kind === 'oom_kill' || Boolean(cause?.startsWith('oom'));

// The group that has a limit, as one of its workloads would say it.
export const ownerOf = (cgroup) => (/pod[0-9a-f_-]{32,36}(\.slice)?$/.test(cgroup) ? 'its pod' : cgroup.split('/').at(-1));

// Takes an incident, a run or a workload that is not running. The exporter's words follow a name, and these stand alone.
export const why = ({summary}) => capital(summary?.replace(/^was /, '') ?? 'how it ended is not known');

// One or two words, for a table's cell.
export const label = (incident) => (isKill(incident) ? 'OOM kill' : capital((incident.cause ?? incident.kind).replaceAll('_', ' ')));

export const isFailure = ({cause}) => ![null, 'completed', 'stopped', 'unknown'].includes(cause);

export const NAMELESS = 'It ended before the exporter could learn its name';
export const FIRST_READING = 'A rate needs two readings, so it comes with the next step';
