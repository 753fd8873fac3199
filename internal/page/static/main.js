// Connects the feed and the reader's choices to the parts of the page.

import {Details} from './details.js';
import {byId, patch} from './dom.js';
import {Feed} from './feed.js';
import {count, plural} from './format.js';
import {History} from './history.js';
import {showFreshness, showMasthead} from './masthead.js';
import {toPicture} from './model.js';
import {showNotices} from './notices.js';
import {showSummary} from './summary.js';
import {Table} from './table.js';
import {View} from './view.js';

const view = new View();
const trails = new History();
const table = new Table();
const details = new Details(() => choose({open: null}));

// The last snapshot that had figures. It stays on show, dimmed, while there is no newer one.
let picture;
let stale = false;
// When the latest snapshot was taken, by performance.now(). The exporter's clock may differ from the browser's.
let takenAt;

const feed = new Feed({
  onState(state) {
    takenAt = performance.now() - 1000 * state.age_seconds;
    if (!state.stale) {
      picture = toPicture(state);
      trails.record(picture);
      showSummary(picture);
    }
    showMasthead(picture?.state ?? state);
    showStatus({state});
  },
  onFailure: (failure) => showStatus({failure}),
  onLocked: (refusal) => showStatus({refusal}),
});

function showStatus({state, failure, refusal}) {
  stale = !state || state.stale;
  showNotices({state, failure, shownTime: picture && new Date(picture.state.time)});
  byId('sign-in').hidden = !refusal;
  byId('picture').hidden = !picture?.rows.length;
  byId('picture').classList.toggle('outdated', stale);
  if (refusal) {
    patch(byId('sign-in-reason'), refusal);
    byId('token').focus();
  }
  showAge();
  showWorkloads();
}

function showAge() {
  if (takenAt != null && !document.hidden) showFreshness(stale, (performance.now() - takenAt) / 1000);
}

function showWorkloads() {
  if (!picture) return;
  const rows = view.select(picture.rows);
  const all = plural(picture.rows.length, 'workload');
  patch(byId('count'), rows.length === picture.rows.length ? all : `${count(rows.length)} of ${all}`);
  byId('no-match').hidden = rows.length > 0;
  table.show(rows, picture.state.node, view);
  details.show(view.open, picture, stale);
}

function choose(choices) {
  Object.assign(view, choices);
  showWorkloads();
  view.save();
}

document.addEventListener('click', ({target}) => {
  const {open, sort, filter} = target.closest('[data-open], [data-sort], [data-filter]')?.dataset ?? {};
  if (open) {
    choose({open});
  } else if (sort) {
    view.sortBy(sort);
    choose({});
  } else if (filter) {
    byId('filter').value = filter;
    choose({filter});
  }
});

document.addEventListener('keydown', (event) => {
  if (event.key === '/' && !event.ctrlKey && !event.metaKey && !event.target.matches('input')) {
    event.preventDefault();
    byId('filter').focus();
  }
});

byId('filter').value = view.filter;
byId('filter').addEventListener('input', ({target}) => choose({filter: target.value}));

byId('sign-in').addEventListener('submit', (event) => {
  event.preventDefault();
  feed.unlock(byId('token').value.trim());
  byId('token').value = '';
});

setInterval(showAge, 1000);
