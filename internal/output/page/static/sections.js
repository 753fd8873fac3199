// The pieces that the dialog's content is made of.

import {html} from './dom.js';

export const section = (title, ...content) => html('section', {}, html('h3', {}, title), content);

// Entries are [term, value]. One without a value is left out.
const list = (className, entries) =>
  html('dl', {class: className}, entries.filter(([, value]) => value).map(([term, value]) =>
    html('div', {}, html('dt', {}, term), html('dd', {}, value))));

export const facts = (...entries) => list('facts', entries);

export const names = (...entries) => list('names', entries);

// A button that opens something else in the dialog.
export const link = (target, text) => html('button', {class: 'link', ...target}, text);

// The first cell of each line names it. Without lines there is no table.
export const table = (headings, lines) => lines.length > 0 && html('div', {class: 'sheet'}, html('table', {},
  html('tr', {}, headings.map((heading) => html('th', {scope: 'col'}, heading))),
  lines.map(([name, ...cells]) => html('tr', {}, html('th', {scope: 'row'}, name), cells.map((cell) => html('td', {}, cell))))));
