// The table of workloads. Only the rows near the window exist, which keeps thousands as cheap as dozens.

import {SteadyList} from './aim.js';
import {COLUMNS, ending} from './columns.js';
import {byId, html, patch} from './dom.js';

// Rows beyond each edge of the window.
const MARGIN_ROWS = 5;

// Each column that has to give way on a narrow screen, and the width of the window at which it does.
const DROPPED_AT = {space: 1240, network: 1080, disk: 1080, throttled: 800, pressure: 800, incident: 800};
const PHONE_WIDTH = 560;

export class Table {
  #table = byId('workloads');
  #body = byId('rows');
  #order = new SteadyList(this.#table);
  #rows = [];
  #picture;
  #view;
  #columns = [];
  // The rows that exist, as {element, row, columns} by id.
  #drawn = new Map();

  constructor() {
    addEventListener('scroll', () => this.#draw(), {passive: true});
    addEventListener('resize', () => this.#picture && this.#layOut());
    this.#body.addEventListener('keydown', (event) => this.#onKey(event));
  }

  show(rows, picture, view) {
    this.#rows = this.#order.arrange(rows, picture.refresh);
    [this.#picture, this.#view] = [picture, view];
    this.#table.setAttribute('aria-rowcount', this.#rows.length + 1);
    this.#layOut();
  }

  #layOut() {
    const view = this.#view;
    const offered = COLUMNS.filter(({collector}) => !collector || this.#picture.state.collectors.includes(collector));
    this.#columns = fitting(offered, view.column);
    patch(this.#table.tHead, html('tr', {'aria-rowindex': 1}, this.#columns.map((column) => heading(column, view))));
    patch(byId('sort'), offered.map(({key, label}) => html('option', {value: key}, `By ${label === 'CPU' ? label : label.toLowerCase()}`)));
    byId('sort').value = view.column.key;
    byId('sort').hidden = this.#columns.length === offered.length;
    this.#draw();
  }

  #draw() {
    const rowHeight = parseFloat(getComputedStyle(this.#table).getPropertyValue('--row-height'));
    const [above, below] = this.#table.querySelectorAll('.spacer tr');
    const size = Math.ceil(innerHeight / rowHeight) + 2 * MARGIN_ROWS;
    const scrolledPast = Math.floor(-above.getBoundingClientRect().top / rowHeight);
    const first = Math.max(0, Math.min(scrolledPast - MARGIN_ROWS, this.#rows.length - size));
    const rows = this.#rows.slice(first, first + size);
    above.style.height = `${first * rowHeight}px`;
    below.style.height = `${(this.#rows.length - first - rows.length) * rowHeight}px`;

    const focused = document.activeElement;
    const drawn = new Map(rows.map((row) => [row.id, this.#drawRow(row)]));
    for (const [id, {element}] of this.#drawn) {
      if (!drawn.has(id)) element.remove();
    }
    this.#drawn = drawn;
    rows.forEach((row, i) => {
      const {element} = drawn.get(row.id);
      element.setAttribute('aria-rowindex', first + i + 2);
      if (this.#body.children[i] !== element) this.#body.insertBefore(element, this.#body.children[i] ?? null);
    });
    // A row that is moved loses the focus.
    if (focused !== document.activeElement) focused.focus({preventScroll: true});
  }

  #drawRow(row) {
    const old = this.#drawn.get(row.id);
    const columns = this.#columns.map(({key}) => key).join();
    if (old?.row === row && old.columns === columns) return old;
    const element = old?.element ?? html('tr', {'data-open': row.id});
    patch(element, cells(row, this.#columns, this.#picture.state.node));
    return {element, row, columns};
  }

  #onKey(event) {
    const at = this.#rows.findIndex((row) => row.id === event.target.dataset.open);
    const to = {ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: this.#rows.length - 1}[event.key];
    const row = this.#rows[to];
    if (!row) return;
    event.preventDefault();
    if (!this.#drawn.has(row.id)) {
      this.#table.scrollIntoView({block: to < at ? 'start' : 'end'});
      this.#draw();
    }
    const {element} = this.#drawn.get(row.id);
    element.querySelector('button').focus({preventScroll: true});
    element.scrollIntoView({block: 'nearest'});
  }
}

// The column that is sorted by always shows. On a phone it takes the place of the cpu's.
function fitting(columns, sorted) {
  const crowded = innerWidth <= PHONE_WIDTH && sorted.key in DROPPED_AT;
  return columns.filter(({key}) => key === sorted.key || (key === 'cpu' ? !crowded : innerWidth > (DROPPED_AT[key] ?? 0)));
}

// A workload that is not running has the reason where its figures would be.
function cells(row, columns, node) {
  const live = columns.filter((column) => column.live);
  return columns.map((column) => {
    if (row.live || !column.live) return html('td', {class: column.key}, column.cell(row, node));
    return column === live[0] && html('td', {class: 'ending muted', colspan: live.length}, html('div', {}, ending(row)));
  });
}

function heading(column, view) {
  const order = column === view.column ? (view.ascending ? 'ascending' : 'descending') : null;
  return html('th', {scope: 'col', class: column.key, 'aria-sort': order},
    html('button', {'data-sort': column.key, title: column.hint}, column.label));
}
