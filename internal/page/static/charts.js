// Bars and sparklines. They are SVG because the Content-Security-Policy forbids style attributes.

import {svg} from './dom.js';
import {HISTORY_STEPS} from './history.js';

// Draws segments of {share, tone} side by side, on a track that stands for the whole.
export function bar(...segments) {
  let used = 0;
  const rects = segments.map(({share, tone}) => {
    const width = Math.min(share ?? 0, 1 - used);
    const rect = svg('rect', {x: `${(100 * used).toFixed(1)}%`, width: `${(100 * width).toFixed(1)}%`, height: '100%', class: tone});
    used += width;
    return rect;
  });
  return svg('svg', {class: 'bar', 'aria-hidden': true}, rects);
}

// Draws points from zero up, newest on the right. The top is at least floor, so that noise stays flat.
export function sparkline(points, floor) {
  const top = 1.1 * Math.max(floor, ...points);
  const runs = [[]];
  points.forEach((value, i) => {
    if (value == null) runs.push([]);
    else runs.at(-1).push([HISTORY_STEPS - points.length + i, (100 - (100 * value) / top).toFixed(1)]);
  });
  const lines = runs.filter((run) => run.length > 0);
  return svg('svg', {class: 'sparkline', viewBox: `0 0 ${HISTORY_STEPS - 1} 100`, preserveAspectRatio: 'none', 'aria-hidden': true},
    svg('path', {class: 'area', d: lines.map((run) => `M${run[0][0]},100L${run.join(' ')}V100Z`).join('')}),
    svg('path', {class: 'line', d: lines.map((run) => `M${run[0]}L${run.join(' ')}`).join('')}));
}
