// The table of workloads. Only the rows near the window exist, which keeps thousands as cheap as dozens.

import {SteadyList} from './aim.js';
import {COLUMNS, ending} from './columns.js';
import {byId, html, patch} from './dom.js';
import {layOut, widestName} from './layout.js';

// Rows beyond each edge of the window.
const MARGIN_ROWS = 5;

export class Table {
  #table = byId('workloads');
  #body = byId('rows');
  #order = new SteadyList(this.#table);
  #rows = [];
  #picture;
  #view;
  #nameWidth = 0;
  #columns = [];
  // The rows that exist, as {element, row, columns} by id.
  #drawn = new Map();
  // The row that last had the focus. While it does not exist, the table holds the focus for it.
  #focusedId;

  constructor() {
    addEventListener('scroll', () => this.#draw(), {passive: true});
    addEventListener('resize', () => this.#picture && this.#layOut());
    this.#table.addEventListener('keydown', (event) => this.#onKey(event));
    this.#table.addEventListener('pointerdown', () => { this.#focusedId = null; });
    this.#body.addEventListener('focusin', ({target}) => { this.#focusedId = target.dataset.open; });
  }

  show(rows, picture, view) {
    if (picture !== this.#picture) this.#nameWidth = widestName(picture.rows);
    this.#rows = this.#order.arrange(rows, picture.refresh);
    [this.#picture, this.#view] = [picture, view];
    this.#table.setAttribute('aria-rowcount', this.#rows.length + 1);
    byId('held').hidden = !this.#order.isHeld;
    this.#layOut();
  }

  clear() {
    [this.#rows, this.#picture] = [this.#order.arrange([]), null];
    byId('held').hidden = true;
    this.#draw();
  }

  // Scrolls back to the first row, if that is above the window.
  rewind() {
    if (this.#table.getBoundingClientRect().top < 0) byId('listing').scrollIntoView();
  }

  focusFirst() {
    if (this.#rows.length > 0) this.focus(this.#rows[0].id);
  }

  // Brings a row into view, and gives it the focus.
  focus(id) {
    const index = this.#rows.findIndex((row) => row.id === id);
    if (index >= 0 && !this.#drawn.has(id)) {
      scrollBy(0, this.#top + index * this.#rowHeight - innerHeight / 2);
      this.#draw();
    }
    const button = this.#buttonOf(id);
    (button ?? this.#table).focus({preventScroll: true});
    button?.scrollIntoView({block: 'nearest'});
  }

  #buttonOf(id) {
    return this.#drawn.get(id)?.element.querySelector('button');
  }

  get #rowHeight() {
    return parseFloat(getComputedStyle(this.#table).getPropertyValue('--row-height'));
  }

  // Where in the window the first row is, or would be.
  get #top() {
    return this.#table.querySelector('.spacer tr').getBoundingClientRect().top;
  }

  #layOut() {
    const view = this.#view;
    const offered = COLUMNS.filter(({collector}) => !collector || this.#picture.state.collectors.includes(collector));
    const {columns, widths, sparklines = false, stacked = false} = layOut(offered, view.column, byId('listing').clientWidth, this.#nameWidth);
    this.#columns = columns;
    this.#table.classList.toggle('with-sparklines', sparklines);
    this.#table.classList.toggle('stacked', stacked);
    patch(this.#table.tHead, html('tr', {'aria-rowindex': 1}, columns.map((column) => heading(column, widths[column.key], view))));
    patch(byId('sort'), offered.map(({key, label}) => html('option', {value: key}, `By ${label === 'CPU' ? label : label.toLowerCase()}`)));
    byId('sort').value = view.column.key;
    byId('sort').hidden = columns.length === offered.length;
    this.#draw();
  }

  #draw() {
    const rowHeight = this.#rowHeight;
    const [above, below] = this.#table.querySelectorAll('.spacer tr');
    const size = Math.ceil(innerHeight / rowHeight) + 2 * MARGIN_ROWS;
    const scrolledPast = Math.floor(-this.#top / rowHeight);
    const first = Math.max(0, Math.min(scrolledPast - MARGIN_ROWS, this.#rows.length - size));
    const rows = this.#rows.slice(first, first + size);
    above.style.height = `${first * rowHeight}px`;
    below.style.height = `${(this.#rows.length - first - rows.length) * rowHeight}px`;

    const hadFocus = this.#hasFocus;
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
    // A row that is moved or removed loses the focus.
    if (hadFocus) (this.#buttonOf(this.#focusedId) ?? this.#table).focus({preventScroll: true});
  }

  get #hasFocus() {
    return document.activeElement === this.#table || this.#body.contains(document.activeElement);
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
    // Scrolling is told of once a frame, and keys can come faster. Tab would leave the table at the last row that exists.
    this.#draw();
    const last = this.#rows.length - 1;
    const page = Math.max(1, Math.floor(innerHeight / this.#rowHeight) - 2);
    const step = {ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity}[event.key];
    if (!step || !this.#hasFocus || last < 0) return;
    event.preventDefault();
    const at = this.#rows.findIndex((row) => row.id === this.#focusedId);
    if (at === 0 && step === -1) byId('filter').focus();
    else this.focus(this.#rows[Math.min(Math.max(at + step, 0), last)].id);
  }
}

// A workload that is not running has the reason where its figures would be.
function cells(row, columns, node) {
  const live = columns.filter((column) => column.live);
  return columns.map((column) => {
    if (row.live || !column.live) return html('td', {class: column.key}, column.cell(row, node));
    return column === live[0] && html('td', {class: 'ending muted', colspan: live.length}, html('div', {}, ending(row)));
  });
}

function heading(column, width, view) {
  const order = column === view.column ? (view.ascending ? 'ascending' : 'descending') : null;
  return html('th', {scope: 'col', class: column.key, width, 'aria-sort': order},
    html('button', {'data-sort': column.key, title: column.hint}, column.label));
}
