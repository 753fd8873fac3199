// What the reader must know before trusting the figures, and what to do about it.

import {byId, html, patch} from './dom.js';
import {COLLECTORS} from './feed.js';
import {sentence} from './format.js';

// state is the latest reply, failure why the last request got none, and shownTime when the figures on show were taken.
export function showNotices({state, failure, shownTime}) {
  const since = shownTime ? `The figures below are from ${shownTime.toLocaleTimeString()}.` : '';
  const notices = [];
  if (failure) {
    notices.push(notice('bad', shownTime ? 'Stale data' : 'No data', failure, `${since} The page keeps trying.`));
  } else if (state?.stale) {
    notices.push(notice('bad', 'Stale data', 'The exporter answers, but its steps have stopped', `${since} Look at its log.`));
  }
  if (state && !state.stale) notices.push(nodeNotices(state));
  patch(byId('notices'), notices);
}

export const gapNotice = ({subject, reason, cure}) => notice(cure ? 'warn' : '', subject, reason, cure);

function nodeNotices({node, sources, workloads, collectors}) {
  const off = COLLECTORS.filter((name) => !collectors.includes(name));
  return [
    workloads.length === 0 && (node.cgroup_v2
      ? notice('warn', 'No workloads', 'No container, unit or VM was found, or the --workload.* flags leave them all out',
        'In a container, mount the host’s /sys/fs/cgroup. “workload_exporter check”, with the same flags, tells which it is.')
      : notice('bad', 'No workloads', 'Nothing can be measured without cgroup v2', 'To look around, start the exporter with --demo.')),
    node.gaps.map(gapNotice),
    sources.filter(({state}) => state === 'down').map(({name, reason, cure}) => notice('warn', `No names from ${name}`, reason, cure)),
    off.length > 0 && notice('', 'Collectors off', off.join(', '), 'Their figures are missing here. --collector.NAME switches one on.'),
  ];
}

export const notice = (tone, title, reason, cure) =>
  html('div', {class: `notice ${tone}`},
    html('p', {}, html('strong', {}, `${title}:`), ' ', sentence(reason)),
    cure && html('p', {class: 'muted'}, sentence(cure)));
