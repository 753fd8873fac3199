// The table of workloads. Only the rows near the window exist, which keeps thousands as cheap as dozens.

import {COLUMNS} from './columns.js';
import {byId, html, patch} from './dom.js';

// Rows beyond each edge of the window.
const MARGIN_ROWS = 5;

export class Table {
  #table = byId('workloads');
  #body = byId('rows');
  #rows = [];
  #node;
  // The rows that exist, as {element, row} by id.
  #drawn = new Map();

  constructor() {
    addEventListener('scroll', () => this.#draw(), {passive: true});
    addEventListener('resize', () => this.#draw());
    this.#body.addEventListener('keydown', (event) => this.#onKey(event));
  }

  show(rows, node, view) {
    patch(this.#table.tHead, html('tr', {'aria-rowindex': 1}, COLUMNS.map((column) => heading(column, view))));
    this.#table.setAttribute('aria-rowcount', rows.length + 1);
    // Rows do not change places under someone who is stepping through them.
    this.#rows = this.#body.querySelector(':focus-visible') ? inOrderOf(this.#rows, rows) : rows;
    this.#node = node;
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
  }

  #drawRow(row) {
    const old = this.#drawn.get(row.id);
    if (old?.row === row) return old;
    const element = old?.element ?? html('tr', {'data-open': row.id});
    patch(element, COLUMNS.map((column) => html('td', {class: column.key}, column.cell(row, this.#node))));
    return {element, row};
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

function heading(column, view) {
  const order = column === view.column ? (view.ascending ? 'ascending' : 'descending') : null;
  return html('th', {scope: 'col', class: column.key, 'aria-sort': order},
    html('button', {'data-sort': column.key, title: column.hint}, column.label));
}

// Puts rows in the order that they had in earlier, and new ones last.
function inOrderOf(earlier, rows) {
  const places = new Map(earlier.map((row, i) => [row.id, i]));
  return rows.toSorted((a, b) => (places.get(a.id) ?? places.size) - (places.get(b.id) ?? places.size));
}
