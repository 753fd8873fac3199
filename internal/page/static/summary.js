// The top of the page: who uses most of each resource, and who is in trouble.

import {bar} from './charts.js';
import {byId, html, legible, patch} from './dom.js';
import {byteRate, bytes, coreLimit, cores, count} from './format.js';
import {share, total} from './model.js';
import {TROUBLES, suffers} from './troubles.js';

const RANKS = ['first', 'second', 'third'];

export function showSummary(picture) {
  const {rows, state: {node}} = picture;
  patch(byId('usage'),
    usage(rows, {key: 'cpu', label: 'CPU', format: cores, capacity: node.cpus, formatCapacity: coreLimit}),
    usage(rows, {key: 'memory', label: 'Memory', format: bytes, capacity: node.memory_bytes, formatCapacity: bytes}),
    usage(rows, {key: 'disk', subject: 'io', label: 'Disk', format: byteRate, note: 'read and written'}),
    usage(rows, {key: 'network', label: 'Network', format: byteRate, note: 'in and out'}));
  patch(byId('troubles'), Object.keys(TROUBLES).map((name) => trouble(name, picture)));
}

// The bar stands for the node's capacity where that is known, and else for what the workloads use together.
function usage(rows, {key, subject = key, label, format, capacity, formatCapacity, note}) {
  const used = total(rows.map((row) => row[key]));
  const heaviest = rows.filter((row) => row[key] > 0).sort((a, b) => b[key] - a[key]).slice(0, RANKS.length);
  const others = used - total(heaviest.map((row) => row[key]));
  // Where the operator could complete the sum, it says so, and leads to the cure.
  const lacking = rows.filter((row) => row[key] == null && row.workload.gaps.some((gap) => gap.subject === subject && gap.cure));
  const segment = (amount, tone) => ({share: share(Math.max(amount, 0), capacity ?? used), tone});
  return html('div', {class: `card ${key}`},
    html('h2', {}, label, lacking.length > 0 && html('button', {'data-open': lacking[0].id}, `${count(lacking.length)} not measured`)),
    html('p', {class: 'headline'},
      html('strong', {}, format(used)), ' ',
      html('span', {class: 'muted'}, capacity ? `of ${formatCapacity(capacity)}` : note)),
    bar(...heaviest.map((row, i) => segment(row[key], RANKS[i])), segment(others, 'rest')),
    html('ol', {}, heaviest.map((row, i) => html('li', {class: RANKS[i]}, opener(row), html('span', {}, format(row[key]))))));
}

function trouble(name, picture) {
  const {label, tone, measure, describe} = TROUBLES[name];
  const [worst, ...others] = name === 'killed'
    ? killedApps(picture)
    : picture.rows.filter((row) => suffers(row, name)).sort((a, b) => measure(b) - measure(a));
  const measured = picture.rows.some((row) => measure(row) != null);
  return html('div', {class: `trouble ${name} ${worst ? tone : ''}`},
    html('h2', {}, label, others.length > 0 && html('button', {'data-filter': `is:${name}`}, `+${others.length} more`)),
    worst
      ? html('p', {}, opener(worst), html('span', {}, describe(worst)))
      : html('p', {class: 'muted'}, measured ? 'None' : 'Not known'));
}

// Goes by apps, because the workload that was killed may be gone.
function killedApps({apps, rows}) {
  return apps.filter((app) => app.recentlyKilled).sort((a, b) => a.killAge - b.killAge)
    .map((app) => ({app, title: app.title, id: rows.find((row) => row.app === app)?.id}));
}

function opener({id, title}) {
  const attributes = {class: 'who', title: legible(title)};
  return id ? html('button', {...attributes, 'data-open': id}, title) : html('span', attributes, title);
}
