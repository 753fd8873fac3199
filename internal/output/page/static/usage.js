// Who uses the node: the heaviest workloads, the others, and the rest, which is in no workload.

import {SteadyList, heldNote} from './aim.js';
import {byId, html, patch} from './dom.js';
import {UNKNOWN, byteRate, bytes, coreLimit, cores, count, percent, plural} from './format.js';
import {bar} from './gauges.js';
import {share, total} from './model.js';
import {opener} from './names.js';
import {fullestStorage} from './space.js';
import {FIRST_READING} from './words.js';

const RANKS = ['first', 'second', 'third'];

const lists = new Map(['cpu', 'memory', 'disk', 'network'].map((key) => [key, new SteadyList(byId('usage'))]));

export function showUsage(picture) {
  const {node, rest} = picture.state;
  patch(byId('usage'),
    card(picture, {
      key: 'cpu', label: 'CPU', format: cores, capacity: node.cpus, formatCapacity: coreLimit,
      rest: total(rest.map(({rates}) => rates.cpu_cores)),
    }),
    card(picture, {
      key: 'memory', label: 'Memory', format: bytes, capacity: node.memory_bytes, formatCapacity: bytes,
      rest: total(rest.map(({values}) => values.workload_rest_memory_working_set_bytes)),
    }),
    card(picture, {
      key: 'disk', subject: 'io', label: 'Disk', format: byteRate, note: 'read and written',
      last: entry('plain', nodeOpener('Disk space'), spaceInShort(picture.state)),
    }),
    card(picture, {key: 'network', label: 'Network', format: byteRate, note: 'in and out'}));
}

// The bar stands for the node's capacity where that is known, and else for what the workloads use together.
function card({running, refresh}, {key, subject = key, label, format, capacity, formatCapacity, note, rest, last}) {
  const users = running.filter((row) => row[key] > 0).sort((a, b) => b[key] - a[key]);
  const heaviest = lists.get(key).arrange(users, refresh, RANKS.length);
  const others = users.filter((row) => !heaviest.includes(row));
  const ofOthers = total(others.map((row) => row[key]));
  const ofWorkloads = total(running.map((row) => row[key]));
  const used = ofWorkloads == null && running.length > 0 ? null : total([ofWorkloads, rest]);
  // Where the operator could complete the sum, it says so, and leads to the cure.
  const lacking = running.filter((row) => row[key] == null && row.workload.gaps.some((gap) => gap.subject === subject && gap.cure));
  const segment = (amount, tone) => ({share: share(amount, capacity ?? used), tone});
  const tooEarly = used == null && key !== 'memory' && running.some((row) => row.firstReading);
  return html('div', {class: `card ${key}`, tabindex: -1},
    html('h2', {}, label, heldNote(lists.get(key)), lacking.length > 0 && html('button', {class: 'link', 'data-open': lacking[0].id}, `${count(lacking.length)} not measured`)),
    html('p', {class: 'headline'},
      html('strong', {}, format(used)), ' ',
      html('span', {class: 'muted'}, capacity ? `of ${formatCapacity(capacity)}` : note)),
    bar(...heaviest.map((row, i) => segment(row[key], RANKS[i])), segment(ofOthers, 'fourth'), segment(rest, 'rest')),
    html('ol', {},
      tooEarly && html('li', {class: 'word muted'}, `${FIRST_READING}.`),
      heaviest.map((row, i) => entry(RANKS[i], opener(row), format(row[key]))),
      others.length > 0 && entry('fourth', html('button', {class: 'muted', 'data-order': key}, plural(others.length, 'other')), format(ofOthers)),
      rest != null && entry('rest last', nodeOpener('Rest of the node'), format(rest)),
      last));
}

function spaceInShort(state) {
  if (!state.collectors.includes('disk')) return 'off';
  const storage = fullestStorage(state);
  return storage ? `${percent(storage.full)} full` : UNKNOWN;
}

const entry = (tone, who, amount) => html('li', {class: tone}, who, html('span', {}, amount));

const nodeOpener = (text) => html('button', {class: 'muted', 'data-node': 1, 'aria-haspopup': 'dialog'}, text);
