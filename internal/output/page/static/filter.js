// Which rows the filter lets through, and the buttons that write it.

import {searchWords} from './columns.js';
import {byId, html, patch} from './dom.js';
import {capital, count} from './format.js';
import {volumesOf} from './model.js';
import {TROUBLES, mayLackDown} from './troubles.js';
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
  return rows.filter((row) => (tests.length > 0 ? tests.every((test) => test(row)) : !row.unlisted));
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

function searchText(row) {
  const {appname, entrypoint, orchestrator, kind, image, namespace, cgroup, labels} = row.workload;
  const pairs = Object.entries(labels ?? {}).map((pair) => pair.join('='));
  const names = [row.title, appname, entrypoint, orchestrator, kind, image, namespace, cgroup];
  return [...names, ...pairs, ...volumesOf(row), ...searchWords(row)].join('\n').toLowerCase();
}

export function showFilter(picture, filter) {
  if (byId('filter').value !== filter) byId('filter').value = filter;
  const words = filter.split(/\s+/).filter(Boolean);
  const typed = words.filter((word) => !STATES.some((state) => word.toLowerCase() === `is:${state}`));
  patch(byId('states'), countEach(picture.rows, typed, STATES_WITH_BUTTONS).map(({word, matches}) => {
    const pressed = wordsOf(filter).includes(`is:${word}`);
    return chip(capital(word), matches === 0 && mayLackDown(picture.state) ? null : matches, pressed ? typed : [...typed, `is:${word}`], pressed);
  }));

  const unfinished = wordsOf(filter).find((word) => word.startsWith('is:') && !TESTS.has(word.slice(3)));
  byId('words').hidden = !unfinished;
  if (!unfinished) return;
  const offered = completions(unfinished).length > 0 ? completions(unfinished) : completions('is:');
  const others = words.filter((word) => word.toLowerCase() !== unfinished);
  patch(byId('words'), countEach(picture.rows, others, offered).map(({word, matches}) => chip(`is:${word}`, matches, [...others, `is:${word}`])));
}

// How many rows each of the words for "is:" would let through, beside the other words.
function countEach(rows, others, words) {
  const candidates = others.length > 0 ? select(rows, others.join(' ')) : rows;
  return words.map((word) => ({word, matches: candidates.filter(TESTS.get(word)).length}));
}

const chip = (text, matches, nextWords, pressed) =>
  html('button', {'data-filter': nextWords.join(' '), 'aria-pressed': pressed, class: matches > 0 ? null : 'muted'}, text, ' ', html('span', {}, count(matches)));
