// The page's first and last lines: which node this is, and how fresh the figures are.

import {ago, clockTime, parseTime, timeZone} from './clock.js';
import {byId, html, legible, patch} from './dom.js';
import {plural} from './format.js';
import {jobsOpener} from './jobs.js';

const PROGRAM = 'workload_exporter';

export function showMasthead(state, stale) {
  const time = parseTime(state.time);
  const ofKind = (kind) => state.workloads.filter((workload) => workload.kind === kind).length;
  const census = [[ofKind('container'), 'container'], [ofKind('process'), 'process', 'processes'], [ofKind('vm'), 'VM']];
  document.title = `${stale ? 'Stale · ' : ''}${legible(state.node.hostname)} · ${PROGRAM}`;
  patch(byId('hostname'), state.node.hostname);
  patch(byId('census'), census.filter(([n]) => n > 0).map((kind) => plural(...kind)).join(' · ') || 'Nothing is running',
    jobsOpener(state) && [' · ', jobsOpener(state)]);
  patch(byId('colophon'), `${PROGRAM} ${state.version} · one step every ${state.step_seconds} s · times in ${timeZone}`);
  byId('demo').hidden = !state.demo;
  // Relative, so that it holds behind a proxy's path prefix.
  byId('metrics').href = `.${state.metrics_path}`;
  patch(byId('freshness'), html('span', {class: stale ? 'dot bad' : 'dot good'}), stale ? 'Stale · ' : 'Live · ', ago(time));
  patch(byId('stale'), `Stale data, from ${clockTime(time, true)}`);
  byId('stale').hidden = !stale;
}

export function clearMasthead() {
  document.title = PROGRAM;
  patch(byId('hostname'), PROGRAM);
  for (const id of ['census', 'colophon', 'freshness']) patch(byId(id));
  for (const id of ['demo', 'stale']) byId(id).hidden = true;
}
