// The dialog, which follows one workload or the node for as long as it is open.

import {followReader} from './chart.js';
import {badges} from './columns.js';
import {workloadDetails} from './details.js';
import {byId, html, patch} from './dom.js';
import {toGoneRow} from './model.js';
import {nodeDetails} from './node.js';
import {notice} from './notices.js';
import {pastSection} from './past.js';

export class Dialog {
  #element = byId('details');
  #fetchHistory;
  // The arguments of the last show.
  #shown;
  // The open workload: {id, row} as last seen, the picture for which its history was last asked for, and the reply.
  #subject;
  // The time that the reader points at in the charts.
  #cursor = null;

  constructor({onClose, fetchHistory}) {
    this.#fetchHistory = fetchHistory;
    this.#element.addEventListener('cancel', onClose);
    // A browser may close it without a cancel event.
    this.#element.addEventListener('close', () => this.#shown && !this.#element.open && onClose());
    this.#element.addEventListener('click', ({target}) => {
      // The content fills the dialog, so only a click on the backdrop has the dialog as its target.
      if (target === this.#element || target.closest('.close')) onClose();
    });
    followReader(this.#element, () => ({times: this.#subject?.reply?.body?.times, cursor: this.#cursor}), (time) => {
      this.#cursor = time;
      this.#draw();
    });
  }

  hide() {
    [this.#shown, this.#subject, this.#cursor] = [null, null, null];
    this.#element.close();
  }

  // Without an id it shows the node.
  show(id, picture, stale) {
    this.#shown = {id, picture, stale};
    if (id) this.#follow(id, picture);
    this.#draw();
    if (!this.#element.open) this.#element.showModal();
  }

  async #follow(id, picture) {
    if (this.#subject?.id !== id) this.#subject = {id};
    const subject = this.#subject;
    subject.row = subject.row ? picture.refresh(subject.row) : picture.byId.get(id);
    if (subject.askedFor === picture || !picture.state.history_seconds) return;
    subject.askedFor = picture;
    const reply = picture.lacksHistory(id) ? {missing: true} : await this.#fetchHistory(id);
    if (subject !== this.#subject) return;
    if (reply.body || !subject.reply?.body) subject.reply = reply;
    this.#draw();
  }

  #draw() {
    if (!this.#shown) return;
    const {id, picture, stale} = this.#shown;
    const {title, marks, content} = id ? this.#workload(picture) : {title: picture.state.node.hostname, content: nodeDetails(picture)};
    patch(this.#element, html('article', {},
      html('header', {},
        html('div', {}, html('h2', {id: 'details-title'}, title), marks),
        html('button', {class: 'close', 'aria-label': 'Close'}, '×')),
      html('div', {class: 'story'}, stale && notice('bad', 'Stale data', 'These figures are no longer updated')),
      html('div', {class: stale ? 'outdated' : null}, content)));
  }

  #workload(picture) {
    const {id, reply} = this.#subject;
    const remembered = reply?.body && {id, ...reply.body.workload};
    let row = this.#subject.row ?? (remembered && toGoneRow(remembered));
    if (!row) return {title: id, content: (reply || !picture.state.history_seconds) && notice('', 'Not found', 'The node has no such workload, and remembers none')};
    // An incident has only some of the names.
    if (row.state === 'gone') row = {...row, workload: {...row.workload, ...remembered}};
    return {title: row.title, marks: badges(row), content: workloadDetails(row, picture, pastSection(reply, row, picture.state, this.#cursor))};
  }
}
