// Every line on the page: a chart with axes and a readout, or the same drawing alone as a sparkline.
// Places are SVG attributes in percent, because the Content-Security-Policy forbids style attributes.

import {clockTime, timeOfDay} from './clock.js';
import {html, svg} from './dom.js';
import {byteRate, bytes, coreLimit, cores, percent} from './format.js';

const decimal = (rough) => [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((step) => step >= rough);
const binary = (rough) => 2 ** Math.ceil(Math.log2(rough));

// An axis reaches at least to least, so that noise stays flat. round makes a distance between two ticks a round one.
export const UNITS = {
  cores: {format: cores, formatLimit: coreLimit, least: 0.05, round: decimal},
  bytes: {format: bytes, formatLimit: bytes, least: 2 ** 20, round: binary},
  byteRate: {format: byteRate, least: 1024, round: binary},
  share: {format: percent, least: 0.1, round: decimal},
};

const TONES = ['first', 'other', 'another'];
const TICK_SECONDS = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const SHORTEST_SPAN_SECONDS = 30;

// series are {label, values}, with a value or null for each of times, of which there is at least one. So are limits, if
// there are any. marks are {time, label}.
// The readout is of the point nearest to the time cursor, or else of the last.
export function chart({title, unit, times, series, limits, marks, cursor}) {
  const to = Math.max(times.at(-1), ...marks.map(({time}) => time));
  const from = Math.min(times[0], to - SHORTEST_SPAN_SECONDS, ...marks.map(({time}) => time));
  const top = 1.12 * Math.max(unit.least, ...[...series, limits ?? {values: []}].flatMap(({values}) => values));
  const x = (time) => (100 * (time - from)) / (to - from);
  const y = (value) => 100 - (100 * value) / top;
  const at = cursor == null ? times.length - 1 : nearest(times, cursor);

  return html('figure', {class: 'chart'},
    html('figcaption', {}, html('strong', {}, title), html('span', {class: 'muted'}, clockTime(times[at], true))),
    html('p', {class: 'readout'}, series.map(({label, values}, i) =>
      html('span', {class: TONES[i]}, html('span', {class: 'muted'}, label), ' ', unit.format(values[at])))),
    svg('svg', {class: 'plot', tabindex: 0, role: 'img', 'aria-label': `${title}. The arrow keys move through time.`, 'data-from': from, 'data-to': to},
      multiples(unit.round(top / 4), 0, top).map((value) =>
        svg('g', {class: 'tick y'}, across(y(value)), text({x: -6, y: place(y(value))}, value ? unit.format(value) : '0'))),
      timeTicks(from, to).map(([time, label]) => svg('g', {class: 'tick x'}, text({x: place(x(time)), y: '100%', dy: 15}, label))),
      limits && limitLines(stretches(times, limits.values, from, to), x, y, (value) => `${limits.label} ${unit.formatLimit(value)}`),
      series.map(({values}, i) => drawing(values.map((value, j) => value != null && [x(times[j]), y(value)]), TONES[i])),
      marks.map(({time, label}) =>
        svg('g', {class: 'mark'}, svg('title', {}, label), upright(x(time)), svg('circle', {cx: place(x(time)), cy: 0, r: 3.5}))),
      cursor != null && svg('g', {class: 'cursor'}, upright(x(times[at])))));
}

// The times {from, to} for which each value held. A restart alone does not end one.
function stretches(times, values, from, to) {
  const found = [];
  values.forEach((value, i) => {
    const isRestart = value == null && values[i - 1] != null && values[i - 1] === values[i + 1];
    if (isRestart || (i > 0 && value === found.at(-1).value)) return;
    if (i > 0) found.at(-1).to = times[i];
    found.push({value, from: i > 0 ? times[i] : from, to});
  });
  return found.filter(({value}) => value != null);
}

// A label starts with its line, or in the right half ends with it. Of many, only the first and the last have room.
function limitLines(limits, x, y, labelOf) {
  return limits.map(({value, from, to}, i) => svg('g', {class: 'limit'},
    svg('title', {}, labelOf(value)),
    across(y(value), x(from), x(to)),
    (i === 0 || i === limits.length - 1) && text(
      {y: place(y(value)), dy: -4, ...(i === 0 && x(from) < 50 ? {x: place(x(from)), dx: 2} : {x: place(x(to)), 'text-anchor': 'end'})},
      labelOf(value))));
}

// heights go from 0 to top, or are null. A column in breaks is not joined to the one before it.
export function sparkline(heights, breaks, top) {
  const points = heights.flatMap((height, i) => {
    const point = height != null && [(100 * i) / (heights.length - 1), 100 - (90 * height) / top];
    return breaks.includes(i) ? [false, point] : [point];
  });
  return svg('svg', {class: 'sparkline', 'aria-hidden': true}, drawing(points, 'second'));
}

// Calls onMove with the time that the reader points or steps to in any chart in container, or with null.
// current gives the charts' {times, cursor}.
export function followReader(container, current, onMove) {
  const onPointer = ({target, clientX}) => {
    const plot = target.closest('.plot');
    if (!plot) return current().cursor != null && onMove(null);
    const [from, to] = [Number(plot.dataset.from), Number(plot.dataset.to)];
    const {left, width} = plot.parentNode.querySelector('.tick.y line').getBoundingClientRect();
    return onMove(from + ((to - from) * (clientX - left)) / width);
  };
  container.addEventListener('pointermove', onPointer);
  container.addEventListener('pointerdown', onPointer);
  // A finger leaves as soon as it is lifted, and the reader has yet to see the readout.
  container.addEventListener('pointerleave', ({pointerType}) => pointerType === 'mouse' && onMove(null));
  container.addEventListener('focusout', ({target}) => target.matches('.plot') && queueMicrotask(() => onMove(null)));
  container.addEventListener('keydown', (event) => {
    const step = {ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity}[event.key];
    if (!step || !event.target.matches('.plot')) return;
    event.preventDefault();
    const {times, cursor} = current();
    const at = cursor == null ? times.length - 1 : nearest(times, cursor);
    onMove(times[Math.min(Math.max(at + step, 0), times.length - 1)]);
  });
}

// points are [x, y] in percent, or false for a gap, which no line crosses. A point between two gaps is a dot.
function drawing(points, tone) {
  const runs = [[]];
  for (const point of points) {
    if (point) runs.at(-1).push(point.map((n) => n.toFixed(2)));
    else runs.push([]);
  }
  const path = (name, shapes) => svg('path', {class: name, d: shapes.join('')});
  const lines = runs.filter((run) => run.length > 1);
  return svg('svg', {class: `drawing ${tone}`, viewBox: '0 0 100 100', preserveAspectRatio: 'none'},
    path('area', lines.map((run) => `M${run[0][0]},100L${run.join(' ')}V100Z`)),
    path('line', lines.map((run) => `M${run.join(' ')}`)),
    path('dots', runs.filter((run) => run.length === 1).map(([point]) => `M${point}h0`)));
}

const place = (n) => `${n.toFixed(2)}%`;
const across = (y, from = 0, to = 100) => svg('line', {x1: place(from), x2: place(to), y1: place(y), y2: place(y)});
const upright = (x) => svg('line', {x1: place(x), x2: place(x), y1: 0, y2: '100%'});
const text = (attributes, content) => svg('text', attributes, content);

const nearest = (times, time) => times.reduce((best, t, i) => (Math.abs(t - time) < Math.abs(times[best] - time) ? i : best), 0);

function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({length: Math.floor(to / step) - first + 1}, (_, i) => (first + i) * step);
}

// Up to four round times of the reader's day, none so near an end that its label would stick out.
function timeTicks(from, to) {
  const span = to - from;
  const step = TICK_SECONDS.find((seconds) => span / seconds <= 4) ?? TICK_SECONDS.at(-1);
  const zone = -60 * new Date(1000 * to).getTimezoneOffset();
  return multiples(step, from + zone, to + zone - span / 16).map((local) => [local - zone, timeOfDay(local - zone, step < 60)]);
}
