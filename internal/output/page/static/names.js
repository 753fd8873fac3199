// What workloads are called, so that two of them never read the same, even when their names are cut.

import {html, legible} from './dom.js';

// Names that start with so many of the same characters could be cut to the same text.
const ALIKE = 10;
// So many characters stay in view before the first that differs.
const CONTEXT = 4;

export const appTitle = (app) => [app.appname, app.entrypoint].filter(Boolean).join('/');

// A unit's id is its name. A name that lacks the app's says too little.
export function titleOf(workload) {
  if (workload.pod) return [workload.pod, workload.entrypoint].filter(Boolean).join('/');
  const name = workload.name || (workload.kind === 'process' || workload.orchestrator === 'systemd' ? workload.id : '');
  return name && name.includes(workload.appname ?? '') ? name : appTitle(workload) || workload.id;
}

// Adds to each row's title what tells it from the others, and sets cutAt, the place where it may be shortened.
export function tellApart(rows) {
  qualify(rows, (row) => row.workload.namespace, (row) => `${row.workload.namespace}/${row.title}`);
  // One that is gone is marked as such, and so needs nothing to tell it from the one that took its place.
  qualify(rows.filter((row) => !row.unlisted), (row) => row.id, (row) => `${row.title} (${row.id.slice(0, 12)})`);
  const sorted = rows.toSorted((a, b) => (a.title < b.title ? -1 : Number(a.title > b.title)));
  const titles = [...new Set(sorted.map((row) => row.title))];
  const alike = new Map(titles.map((title, i) => [title, Math.max(commonStart(title, titles[i - 1]), commonStart(title, titles[i + 1]))]));
  for (const row of rows) row.cutAt = alike.get(row.title) >= ALIKE ? alike.get(row.title) - CONTEXT : 0;
}

function qualify(rows, markOf, qualified) {
  for (const namesakes of Map.groupBy(rows, (row) => row.title).values()) {
    if (new Set(namesakes.map(markOf)).size < 2) continue;
    for (const row of namesakes.filter(markOf)) row.title = qualified(row);
  }
}

// In characters, so that a cut never falls inside one.
function commonStart(a, b = '') {
  const [first, second] = [[...a], [...b]];
  const differing = first.findIndex((character, i) => character !== second[i]);
  return differing < 0 ? first.length : differing;
}

// Where it does not fit, it gives way before the part that differs from a like name, and else at its end.
export function nameOf({title, cutAt}) {
  const characters = [...title];
  const parts = cutAt ? [characters.slice(0, cutAt).join(''), characters.slice(cutAt).join('')] : [title];
  return html('span', {class: 'who', title: legible(title)}, parts.map((part) => html('span', {}, part)));
}

export const opener = (row) => html('button', {'data-open': row.id, 'aria-label': legible(row.title), 'aria-haspopup': 'dialog'}, nameOf(row));
