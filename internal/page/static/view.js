// What the reader has chosen: sort, filter and open row. It lives in the URL, so that a link shows the same.

import {COLUMNS} from './columns.js';
import {TROUBLES, suffers} from './troubles.js';

const DEFAULT_SORT = 'cpu';
const names = new Intl.Collator('en', {numeric: true});
const columnOf = (key) => COLUMNS.find((column) => column.key === key);

export class View {
  constructor() {
    const query = new URLSearchParams(location.search);
    this.column = columnOf(query.get('sort')) ?? columnOf(DEFAULT_SORT);
    this.reversed = query.has('reverse');
    this.filter = query.get('filter') ?? '';
    this.open = query.get('open');
  }

  get ascending() {
    return Boolean(this.column.ascending) !== this.reversed;
  }

  sortBy(key) {
    this.reversed = key === this.column.key && !this.reversed;
    this.column = columnOf(key);
  }

  save() {
    const chosen = {
      sort: this.column.key !== DEFAULT_SORT && this.column.key,
      reverse: this.reversed && '1',
      filter: this.filter,
      open: this.open,
    };
    const query = String(new URLSearchParams(Object.entries(chosen).filter(([, value]) => value)));
    history.replaceState(null, '', query ? `?${query}` : location.pathname);
  }

  // The rows that match every word of the filter, in order. Unknown values come last either way.
  select(rows) {
    const words = this.filter.toLowerCase().split(/\s+/).filter(Boolean);
    const direction = this.ascending ? 1 : -1;
    return rows.filter((row) => words.every((word) => matches(row, word))).sort((rowA, rowB) => {
      const [a, b] = [this.column.value(rowA), this.column.value(rowB)];
      if (a == null || b == null) return (a == null) - (b == null);
      return direction * (typeof a === 'string' ? names.compare(a, b) : a - b);
    });
  }
}

function matches(row, word) {
  if (word.startsWith('is:') && Object.hasOwn(TROUBLES, word.slice(3))) return suffers(row, word.slice(3));
  const {appname, entrypoint, orchestrator, kind, image, namespace, labels} = row.workload;
  row.searchText ??= [row.title, appname, entrypoint, orchestrator, kind, image, namespace]
    .concat(Object.entries(labels).map((pair) => pair.join('='))).join('\n').toLowerCase();
  // An id counts only from its start, or any short hex word would match most containers.
  return row.searchText.includes(word) || row.id.toLowerCase().startsWith(word);
}
