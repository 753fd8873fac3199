// The earlier runs of a workload's app, each with the exporter's evidence for how it ended.

import {clockTime, parseTime} from './clock.js';
import {html} from './dom.js';
import {UNKNOWN, bytes, bytesOf, count, duration} from './format.js';
import {appKey} from './model.js';
import {appTitle, titleOf} from './names.js';
import {failureNotice} from './notices.js';
import {section} from './sections.js';
import {isFailure, why} from './words.js';

const FEW = 3;

// The reply is for an app's name, which other entrypoints and namespaces may share. A run that goes on has no cause.
export const runsOf = ({workload}, reply) => (reply?.body?.runs ?? []).filter((run) => run.cause && appKey(run) === appKey(workload));

export function runsSection(row, reply) {
  const runs = runsOf(row, reply);
  const list = (some) => html('ol', {class: 'runs'}, some.map(line));
  return (runs.length > 0 || reply?.failure) && section(`Earlier runs of ${appTitle(row.workload) || row.title}`,
    html('div', {}, failureNotice(reply)),
    list(runs.slice(0, FEW)),
    runs.length > FEW && html('details', {}, html('summary', {}, `${count(runs.length - FEW)} more`), list(runs.slice(FEW))));
}

function line(run) {
  const [started, ended] = [parseTime(run.started), parseTime(run.ended)];
  const {memory_peak_bytes: peak, memory_limit_bytes: limit} = run;
  const figures = [
    titleOf(run),
    started != null && ended != null && `ran ${duration(ended - started)}`,
    peak != null && `peak ${limit == null ? bytes(peak) : bytesOf(peak, limit)}`,
  ];
  return html('li', {class: isFailure(run) ? 'bad' : null},
    html('time', {}, ended == null ? UNKNOWN : clockTime(ended, true)),
    html('div', {},
      html('p', {}, html('strong', {}, why(run)), ' ', html('span', {class: 'muted'}, figures.filter(Boolean).join(' · '))),
      html('p', {class: 'evidence muted'}, run.evidence?.join(' '))));
}
