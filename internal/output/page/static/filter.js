// Which rows the filter lets through, and the buttons that write it.

import {byId, html, patch} from './dom.js';
import {capital, count} from './format.js';
import {TROUBLES} from './troubles.js';
import {isKill} from './words.js';

const STATES = ['running', 'paused', 'restarting', 'failed', 'stopped', 'created', 'gone'];
const STATES_WITH_BUTTONS = ['failed', 'restarting', 'stopped', 'gone'];

// The words that may follow "is:".
const TESTS = new Map([
  ['killed', (row) => row.incidents.some(isKill)],
  ...Object.entries(TROUBLES).map(([name, {word}]) => [word, (row) => row.troubles.includes(name)]),
  ...STATES.map((state) => [state, (row) => row.state === state]),
]);

const wordsOf = (filter) => filter.toLowerCase().split(/\s+/).filter(Boolean);
const completions = (word) => [...TESTS.keys()].filter((known) => `is:${known}`.startsWith(word));

// The rows that match every word. Those that are gone show only when looked for.
export function select(rows, filter) {
  const tests = wordsOf(filter).map(testOf);
  return rows.filter((row) => (tests.length > 0 ? tests.every((test) => test(row)) : row.state !== 'gone'));
}

function testOf(word) {
  if (word.startsWith('is:')) {
    const tests = completions(word).map((known) => TESTS.get(known));
    return (row) => tests.some((test) => test(row));
  }
  // Any short hex word is somewhere in most containers' ids, which are also in their cgroups' paths.
  const shortHex = /^[0-9a-f]{1,7}$/.test(word);
  return (row) => {
    row.searchText ??= searchText(row);
    return (shortHex ? row.searchText.replace(/[0-9a-f]{32,}/g, '') : row.searchText).includes(word) || row.id.toLowerCase().startsWith(word);
  };
}

function searchText({title, workload: {appname, entrypoint, orchestrator, kind, image, namespace, cgroup, labels}}) {
  const pairs = Object.entries(labels ?? {}).map((pair) => pair.join('='));
  return [title, appname, entrypoint, orchestrator, kind, image, namespace, cgroup, ...pairs].join('\n').toLowerCase();
}

export function showFilter(rows, filter) {
  if (byId('filter').value !== filter) byId('filter').value = filter;
  const words = wordsOf(filter);
  const chip = (known, text, next, pressed) => {
    const matches = rows.filter(TESTS.get(known)).length;
    return html('button', {'data-filter': next, 'aria-pressed': pressed, class: matches > 0 ? null : 'muted'}, text, ' ', html('span', {}, count(matches)));
  };
  patch(byId('states'), STATES_WITH_BUTTONS.map((state) => {
    const pressed = words.includes(`is:${state}`);
    return chip(state, capital(state), pressed ? '' : `is:${state}`, pressed);
  }));

  const unfinished = words.find((word) => word.startsWith('is:') && !TESTS.has(word.slice(3)));
  byId('words').hidden = !unfinished;
  if (!unfinished) return;
  const offered = completions(unfinished).length > 0 ? completions(unfinished) : completions('is:');
  patch(byId('words'), offered.map((known) =>
    chip(known, `is:${known}`, words.map((word) => (word === unfinished ? `is:${known}` : word)).join(' '))));
}
