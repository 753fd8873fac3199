// The node's jobs: how each last ran, and when it runs next.

import {ago, clockTime, parseTime} from './clock.js';
import {html} from './dom.js';
import {UNKNOWN, bytes, count, duration, plural} from './format.js';
import {link, section, table} from './sections.js';
import {label} from './words.js';

const hasFailed = ({result}) => result === 'failed';

// For the masthead.
export function jobsOpener({jobs = []}) {
  const failed = jobs.filter(hasFailed).length;
  return jobs.length > 0 && html('button', {class: 'link', 'data-node': 1, 'aria-haspopup': 'dialog'},
    plural(jobs.length, 'job'), failed > 0 && html('span', {class: 'bad'}, `, ${count(failed)} failed`));
}

export function jobsSection({jobs = []}) {
  const failedFirst = jobs.toSorted((a, b) => hasFailed(b) - hasFailed(a));
  return jobs.length > 0 && section('Jobs', table(['Job', 'Last result', 'When', 'Took', 'Peak memory', 'Next run'], failedFirst.map(line)));
}

function line(job) {
  const ran = job.result === 'completed' || hasFailed(job);
  const [when, next] = [parseTime((ran && job.last_end) || job.last_trigger), parseTime(job.next_trigger)];
  return [
    [job.last_end ? link({'data-open': job.id}, job.id) : job.id, hasFailed(job) && job.cause && html('div', {class: 'muted'}, label(job))],
    html('span', {class: hasFailed(job) ? 'bad' : null}, job.result ?? UNKNOWN),
    when == null ? UNKNOWN : ago(when),
    // A run that was skipped, or goes on, has no figures: those are of an earlier one.
    duration(ran ? job.duration_seconds : null),
    bytes(ran ? job.memory_peak_bytes : null),
    job.stopped ? 'timer stopped' : next == null ? UNKNOWN : clockTime(next),
  ];
}
