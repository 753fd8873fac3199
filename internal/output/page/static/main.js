// Connects the feed and the reader's choices to the parts of the page.

import {dropAim, keepInPlace, watchAim} from './aim.js';
import {setClock, tickAges} from './clock.js';
import {Dialog} from './dialog.js';
import {byId, patch} from './dom.js';
import {Feed} from './feed.js';
import {select, showFilter} from './filter.js';
import {focusOn, keepFocus, placeOf} from './focus.js';
import {count, plural} from './format.js';
import {showIncidents} from './incidents.js';
import {clearMasthead, showMasthead} from './masthead.js';
import {toPicture} from './model.js';
import {showNotices} from './notices.js';
import {Table} from './table.js';
import {showPrompt, useToken} from './token.js';
import {showTroubles} from './troubles.js';
import {showUsage} from './usage.js';
import {View} from './view.js';

// The last picture that had figures. It stays on show, dimmed, while there is no newer one.
let picture;
// The last incidents that the exporter gave, and why it has given none since.
let log;
let logFailure;
// What the last poll gave: {state}, {failure, cure} or {refusal}.
let status = {};
// The place of the button that opened the dialog.
let opener;

const view = new View(showChoice);
const table = new Table();
const dialog = new Dialog({onClose: () => choose({dialog: null}), ask: (route, query) => feed.detail(route, query)});

const feed = new Feed({
  onReplies({state, incidents, sparklines}) {
    setClock(state);
    if (!state.stale) {
      logFailure = incidents.failure;
      if (!logFailure) log = incidents.body;
      picture = toPicture(state, log, sparklines.body);
    }
    showStatus({state});
  },
  onFailure: showStatus,
  onLocked(refusal) {
    forget();
    showStatus({refusal});
  },
});

const isStale = () => !status.state || status.state.stale;

// Whoever has lost access must not go on reading. The view stays, and is back once there is a token.
function forget() {
  [picture, log, opener] = [];
  dropAim();
  clearMasthead();
  dialog.hide();
  table.clear();
  for (const id of ['incidents', 'troubles', 'usage', 'states', 'words', 'count']) patch(byId(id));
  byId('picture').hidden = true;
}

function showStatus(latest) {
  status = latest;
  const state = picture?.state ?? status.state;
  keepInPlace(() => {
    showNotices(status, picture);
    if (state) showMasthead(state, isStale());
    showPicture();
  });
  showPrompt(status.refusal);
}

function showPicture() {
  if (!picture) return;
  byId('picture').hidden = picture.empty && !picture.state.node.cgroup_v2;
  byId('picture').classList.toggle('outdated', isStale());
  keepFocus(() => {
    showIncidents(picture, {all: view.allIncidents, failure: logFailure});
    showTroubles(picture);
    showUsage(picture);
  });
  showListing();
  if (view.dialog) dialog.show(view.dialog, picture, isStale());
  else if (dialog.isOpen) closeDialog();
}

function closeDialog() {
  dialog.hide();
  if (opener?.card === byId('listing')) table.focus(opener.id);
  else if (opener) focusOn(opener);
  opener = null;
}

function showListing() {
  const rows = view.sort(select(picture.rows, view.filter));
  const filtered = Boolean(view.filter.trim());
  patch(byId('count'), filtered ? `${count(rows.length)} of ${plural(picture.rows.length, 'workload')}` : plural(rows.length, 'workload'));
  patch(byId('no-match'), filtered ? 'No workload matches the filter.' : 'The node has no workload now.');
  byId('no-match').hidden = rows.length > 0;
  showFilter(picture, view.filter);
  table.show(rows, picture, view);
}

function showChoice() {
  dropAim();
  showPicture();
}

function choose(choices) {
  view.choose(choices);
  if ('column' in choices || 'filter' in choices) table.rewind();
  showChoice();
}

// For a choice that is made above the table, whose result may be out of sight.
function chooseAndReveal(choices) {
  choose(choices);
  if (byId('listing').getBoundingClientRect().top > 0.7 * innerHeight) byId('listing').scrollIntoView();
}

// The second half of a double click lands on whatever the first has uncovered.
const opens = (kind) => (key, {target, detail: clicks}) => {
  if (clicks > 1) return;
  if (!dialog.isOpen) opener = placeOf(target);
  choose({dialog: {kind, key}});
};

// What a click does, by the data attribute of what was clicked.
const ACTIONS = {
  open: opens('open'),
  node: opens('node'),
  cgroup: opens('cgroup'),
  sort: (key) => choose(view.sorting(key, true)),
  order: (key) => chooseAndReveal({...view.sorting(key), filter: ''}),
  filter: (filter) => chooseAndReveal({filter}),
  incidents: (which) => choose({allIncidents: which === 'all'}),
};

document.addEventListener('click', (event) => {
  const {dataset} = event.target.closest(Object.keys(ACTIONS).map((name) => `[data-${name}]`).join()) ?? {dataset: {}};
  for (const [name, value] of Object.entries(dataset)) ACTIONS[name]?.(value, event);
});

document.addEventListener('keydown', (event) => {
  if (event.key === '/' && !event.ctrlKey && !event.metaKey && !event.target.matches('input')) {
    event.preventDefault();
    byId('filter').focus();
  }
});

byId('filter').addEventListener('input', ({target}) => choose({filter: target.value}));
byId('filter').addEventListener('keydown', (event) => {
  if (event.key !== 'ArrowDown') return;
  event.preventDefault();
  table.focusFirst();
});
byId('sort').addEventListener('change', ({target}) => choose(view.sorting(target.value)));
useToken(feed);
watchAim(() => keepInPlace(showPicture));
setInterval(() => document.hidden || tickAges(), 1000);
