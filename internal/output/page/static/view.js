// What the reader has chosen: sort, filter and what is open. It lives in the URL, so that a link shows the same.

import {COLUMNS} from './columns.js';

const DEFAULT_SORT = 'cpu';
const names = new Intl.Collator('en', {numeric: true});
const columnOf = (key) => COLUMNS.find((column) => column.key === key);

export class View {
  allIncidents = false;

  // Calls onTravel when Back or Forward has changed the view.
  constructor(onTravel) {
    this.#load();
    addEventListener('popstate', () => {
      this.#load();
      onTravel();
    });
  }

  #load() {
    const query = new URLSearchParams(location.search);
    this.column = columnOf(query.get('sort')) ?? columnOf(DEFAULT_SORT);
    this.reversed = query.has('reverse');
    this.filter = query.get('filter') ?? '';
    // The dialog shows the workload with this id, or the node.
    this.open = query.get('open');
    this.node = query.has('node');
  }

  get ascending() {
    return Boolean(this.column.ascending) !== this.reversed;
  }

  get hasDialog() {
    return Boolean(this.open || this.node);
  }

  // What to choose in order to sort by a column. With toggle, the column that is sorted by turns round.
  sorting(key, toggle) {
    return {column: columnOf(key), reversed: Boolean(toggle) && key === this.column.key && !this.reversed};
  }

  // A dialog is an entry of its own in the browser's history, so that Back closes it.
  choose(choices) {
    const hadDialog = this.hasDialog;
    Object.assign(this, choices);
    if (this.hasDialog && !hadDialog) history.pushState({overList: true}, '', this.#address());
    else if (hadDialog && !this.hasDialog && history.state?.overList) history.back();
    else history.replaceState(history.state, '', this.#address());
  }

  #address() {
    const chosen = {
      sort: this.column.key !== DEFAULT_SORT && this.column.key,
      reverse: this.reversed && '1',
      filter: this.filter,
      open: this.open,
      node: this.node && '1',
    };
    const query = String(new URLSearchParams(Object.entries(chosen).filter(([, value]) => value)));
    return query ? `?${query}` : location.pathname;
  }

  // Unknown values come last either way.
  sort(rows) {
    const direction = this.ascending ? 1 : -1;
    return rows.toSorted((rowA, rowB) => {
      const [a, b] = [this.column.value(rowA), this.column.value(rowB)];
      if (a == null || b == null) return (a == null) - (b == null);
      return direction * (typeof a === 'string' ? names.compare(a, b) : a - b);
    });
  }
}
