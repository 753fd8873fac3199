// The processes of a workload or a cgroup, the heaviest first.

import {age, parseTime} from './clock.js';
import {html} from './dom.js';
import {UNKNOWN, bytes, cores, count, plural} from './format.js';
import {failureNotice, notice} from './notices.js';
import {section, table} from './sections.js';

const FEW = 8;

const named = ({name, pid}, note) => [name, ' ', html('span', {class: 'muted'}, [pid, note].filter(Boolean).join(' · '))];

// reply is that of /processes, or null while it is on its way.
export function processSection(reply) {
  const {processes = [], count: all, reason, cure} = reply?.body ?? {};
  const list = (some) => table(['Name and pid', 'Cores', 'Memory', 'Threads', 'Age'], some.map((process) => [
    named(process, process.state), cores(process.cpu_cores), bytes(process.memory_rss_bytes), count(process.threads),
    process.started ? age(parseTime(process.started)) : UNKNOWN]));
  return section(all == null ? 'Processes' : plural(all, 'process', 'processes'),
    html('div', {}, !reply && html('p', {class: 'muted'}, 'Measuring…'), failureNotice(reply), reason && notice('warn', 'Not known', reason, cure)),
    html('div', {class: reply?.failure && 'outdated'},
      list(processes.slice(0, FEW)),
      processes.length > FEW && html('details', {},
        html('summary', {}, `${count(processes.length - FEW)} more${all > processes.length ? `, of the heaviest ${count(processes.length)}` : ''}`),
        list(processes.slice(FEW)))));
}

// Which of them the kernel chose is not known: only which did not outlive the kill.
export const lastLookTable = (processes) =>
  table(['Its largest processes before the kill', 'Memory'], (processes ?? []).map((process) => [named(process, process.gone && 'gone'), bytes(process.memory_rss_bytes)]));
