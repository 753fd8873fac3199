// What the reader has chosen: sort, filter and what is open. It lives in the URL, so that a link shows the same.

import {COLUMNS} from './columns.js';

const DEFAULT_SORT = 'cpu';
// What the dialog can show: a workload by its id, the node, or a cgroup in the rest by its path.
const DIALOGS = ['open', 'node', 'cgroup'];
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
    const kind = DIALOGS.find((name) => query.get(name));
    this.dialog = kind && {kind, key: query.get(kind)};
  }

  get ascending() {
    return Boolean(this.column.ascending) !== this.reversed;
  }

  // What to choose in order to sort by a column. With toggle, the column that is sorted by turns round.
  sorting(key, toggle) {
    return {column: columnOf(key), reversed: Boolean(toggle) && key === this.column.key && !this.reversed};
  }

  // A dialog is an entry of its own in the browser's history, so that Back closes it.
  choose(choices) {
    const hadDialog = Boolean(this.dialog);
    Object.assign(this, choices);
    if (this.dialog && !hadDialog) history.pushState({overList: true}, '', this.#address());
    else if (hadDialog && !this.dialog && history.state?.overList) history.back();
    else history.replaceState(history.state, '', this.#address());
  }

  #address() {
    const chosen = {
      sort: this.column.key !== DEFAULT_SORT && this.column.key,
      reverse: this.reversed && '1',
      filter: this.filter,
      ...(this.dialog && {[this.dialog.kind]: this.dialog.key}),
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
