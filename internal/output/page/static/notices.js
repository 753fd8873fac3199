// What the reader must know before trusting the figures, and what to do about it.

import {clockTime} from './clock.js';
import {byId, html, patch} from './dom.js';
import {USUAL_COLLECTORS} from './feed.js';
import {sentence} from './format.js';
import {downSources} from './model.js';

// The exporter also reads these collectors' files for other outputs, and then has their figures all the same.
const FIGURES = {cpu: 'cpu', memory: 'memory', pressure: 'stall', network: 'network', io: 'disk'};

// state is the latest reply, failure and cure are for a request that got none, and picture is what is on show.
export function showNotices({state, failure, cure = ''}, picture) {
  const since = picture ? `The figures below are from ${clockTime(picture.time, true)}.` : '';
  const notices = [];
  if (failure) {
    notices.push(notice('bad', picture ? 'Stale data' : 'No data', failure, `${cure} ${since} The page keeps trying.`));
  } else if (state?.stale) {
    notices.push(notice('bad', 'Stale data', 'The exporter answers, but its steps have stopped', `${since} Look at its log.`));
  }
  if (state && !state.stale) notices.push(nodeNotices(state, picture));
  patch(byId('notices'), notices);
}

export const gapNotice = ({subject, reason, cure}) => notice(cure ? 'warn' : '', subject, reason, cure);

function hasFigures(collector, {running}) {
  if (!(collector in FIGURES) || running.length === 0) return false;
  return running.every((row) => row.firstReading) || running.some((row) => row[FIGURES[collector]] != null);
}

function nodeNotices(state, picture) {
  const {node, collectors} = state;
  const off = USUAL_COLLECTORS.filter((name) => !collectors.includes(name) && !hasFigures(name, picture));
  return [
    picture.empty && (node.cgroup_v2
      ? notice('warn', 'No workloads', 'No container, unit or VM was found, or the --workload.* flags leave them all out',
        'In a container, mount the host’s /sys/fs/cgroup. “workload_exporter check”, with the same flags, tells which it is.')
      : notice('bad', 'No workloads', 'Nothing can be measured without cgroup v2', 'To look around, start the exporter with --demo.')),
    node.gaps.map(gapNotice),
    downSources(state).map(({name, reason, cure}) => notice('warn', `No names from ${name}`, reason, cure)),
    off.length > 0 && notice('', 'Collectors off', off.join(', '), 'Their figures are missing here. --collector.NAME switches one on.'),
  ];
}

// reply is that of a route that the dialog asks. What it gave before stays, under this.
export const failureNotice = (reply) => reply?.failure && notice('bad', reply.body ? 'Not up to date' : 'No data', reply.failure);

export const notice = (tone, title, reason, cure) =>
  html('div', {class: `notice ${tone}`},
    html('p', {}, html('strong', {}, `${title}:`), ' ', sentence(reason)),
    cure && html('p', {class: 'muted'}, sentence(cure)));
