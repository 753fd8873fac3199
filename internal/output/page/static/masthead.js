// The page's first and last lines: which node this is, and how fresh the figures are.

import {ago, timeZone} from './clock.js';
import {byId, html, legible, patch} from './dom.js';
import {plural} from './format.js';

export function showMasthead(state) {
  const ofKind = (kind) => state.workloads.filter((workload) => workload.kind === kind).length;
  const census = [[ofKind('container'), 'container'], [ofKind('process'), 'process', 'processes'], [ofKind('vm'), 'VM']];
  document.title = `${legible(state.node.hostname)} · workload_exporter`;
  patch(byId('hostname'), state.node.hostname);
  patch(byId('census'), census.filter(([n]) => n > 0).map((kind) => plural(...kind)).join(' · ') || 'Nothing is running');
  patch(byId('colophon'), `workload_exporter ${state.version} · one step every ${state.step_seconds} s · times in ${timeZone}`);
  byId('demo').hidden = !state.demo;
  // Relative, so that it holds behind a proxy's path prefix.
  byId('metrics').href = `.${state.metrics_path}`;
}

export function showFreshness(stale, time) {
  patch(byId('freshness'), html('span', {class: stale ? 'dot bad' : 'dot good'}), stale ? 'Stale · ' : 'Live · ', ago(time));
}
