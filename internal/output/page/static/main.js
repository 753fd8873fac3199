// Connects the feed and the reader's choices to the parts of the page.

import {dropAim, keepInPlace, watchAim} from './aim.js';
import {parseTime, setClock, tickAges} from './clock.js';
import {Dialog} from './dialog.js';
import {byId, patch} from './dom.js';
import {Feed} from './feed.js';
import {select, showFilter} from './filter.js';
import {count, plural} from './format.js';
import {showIncidents} from './incidents.js';
import {showFreshness, showMasthead} from './masthead.js';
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
let stepTime;

const view = new View(showChoice);
const table = new Table();
const dialog = new Dialog({onClose: () => choose({open: null, node: false}), fetchHistory: (id) => feed.history(id)});

const feed = new Feed({
  onReplies({state, incidents, sparklines}) {
    setClock(state);
    stepTime = parseTime(state.time);
    if (!state.stale) {
      logFailure = incidents.failure;
      if (!logFailure) log = incidents.body;
      picture = toPicture(state, log, sparklines.body);
    }
    showMasthead(picture?.state ?? state);
    showStatus({state});
  },
  onFailure: showStatus,
  onLocked: (refusal) => showStatus({refusal}),
});

const isStale = () => !status.state || status.state.stale;

function showStatus(latest) {
  status = latest;
  keepInPlace(() => {
    showNotices(status, picture);
    if (stepTime != null) showFreshness(isStale(), stepTime);
    showPicture();
  });
  showPrompt(status.refusal);
}

function showPicture() {
  if (!picture) return;
  byId('picture').hidden = picture.empty;
  byId('picture').classList.toggle('outdated', isStale());
  showIncidents(picture, {all: view.allIncidents, failure: logFailure});
  showTroubles(picture);
  showUsage(picture);
  showListing();
  // The dialog makes way for the prompt, and is back once there is a token.
  if (view.hasDialog && !status.refusal) dialog.show(view.open, picture, isStale());
  else dialog.hide();
}

function showListing() {
  const rows = view.sort(select(picture.rows, view.filter));
  const filtered = Boolean(view.filter.trim());
  patch(byId('count'), filtered ? `${count(rows.length)} of ${plural(picture.rows.length, 'workload')}` : plural(rows.length, 'workload'));
  patch(byId('no-match'), filtered ? 'No workload matches the filter.' : 'The node has no workload now.');
  byId('no-match').hidden = rows.length > 0;
  showFilter(picture.rows, view.filter);
  table.show(rows, picture, view);
}

function showChoice() {
  dropAim();
  showPicture();
}

function choose(choices) {
  view.choose(choices);
  showChoice();
}

// For a choice that is made above the table, whose result may be out of sight.
function chooseAndReveal(choices) {
  choose(choices);
  if (byId('listing').getBoundingClientRect().top > 0.7 * innerHeight) byId('listing').scrollIntoView();
}

// What a click does, by the data attribute of what was clicked.
const ACTIONS = {
  open: (id) => choose({open: id}),
  node: () => choose({node: true}),
  sort: (key) => choose(view.sorting(key, true)),
  order: (key) => chooseAndReveal({...view.sorting(key), filter: ''}),
  filter: (filter) => chooseAndReveal({filter}),
  incidents: (which) => choose({allIncidents: which === 'all'}),
};

document.addEventListener('click', ({target}) => {
  const {dataset} = target.closest(Object.keys(ACTIONS).map((name) => `[data-${name}]`).join()) ?? {dataset: {}};
  for (const [name, value] of Object.entries(dataset)) ACTIONS[name]?.(value);
});

document.addEventListener('keydown', (event) => {
  if (event.key === '/' && !event.ctrlKey && !event.metaKey && !event.target.matches('input')) {
    event.preventDefault();
    byId('filter').focus();
  }
});

byId('filter').addEventListener('input', ({target}) => choose({filter: target.value}));
byId('sort').addEventListener('change', ({target}) => choose(view.sorting(target.value)));
useToken(feed);
watchAim(() => keepInPlace(showPicture));
setInterval(() => document.hidden || tickAges(), 1000);
