// The dialog, which follows one workload, one cgroup or the node for as long as it is open.

import {followReader} from './chart.js';
import {badges} from './columns.js';
import {workloadDetails} from './details.js';
import {byId, html, patch} from './dom.js';
import {toGoneRow} from './model.js';
import {cgroupDetails, nodeDetails} from './node.js';
import {notice} from './notices.js';

export class Dialog {
  #element = byId('details');
  #ask;
  // What is open: its kind and key, the picture on show, its row as last seen, and the replies and requests by route.
  #subject;
  // The time that the reader points at in the charts.
  #cursor = null;

  constructor({onClose, ask}) {
    this.#ask = ask;
    this.#element.addEventListener('cancel', onClose);
    // A browser may close it without a cancel event.
    this.#element.addEventListener('close', () => this.isOpen && !this.#element.open && onClose());
    this.#element.addEventListener('click', ({target, detail: clicks}) => {
      // The content fills the dialog, so only a click on the backdrop has the dialog as its target.
      if (clicks < 2 && (target === this.#element || target.closest('.close'))) onClose();
      else if (target.matches('[data-minutes]')) this.#travel(target.dataset.minutes);
    });
    followReader(this.#element, () => ({times: this.#subject?.replies.history?.body?.times, cursor: this.#cursor}), (time) => {
      this.#cursor = time;
      this.#draw();
    });
  }

  get isOpen() {
    return Boolean(this.#subject);
  }

  hide() {
    [this.#subject, this.#cursor] = [null, null];
    this.#element.close();
    patch(this.#element);
  }

  show({kind, key}, picture, stale) {
    const isNew = this.#subject?.kind !== kind || this.#subject.key !== key;
    if (isNew) {
      this.hide();
      this.#subject = {kind, key, replies: {}, requests: {}};
    }
    const subject = Object.assign(this.#subject, {picture, stale});
    if (kind === 'open') this.#followWorkload(subject);
    if (kind === 'cgroup') this.#refresh('processes', {cgroup: key});
    this.#draw();
    if (!this.#element.open) this.#element.showModal();
  }

  #followWorkload(subject) {
    const {key: id, picture} = subject;
    const row = subject.row ? picture.refresh(subject.row) : picture.byId.get(id);
    subject.row = row;
    const {history} = subject.replies;
    const isFinal = (subject.incident || !row?.live) && (history?.missing || history?.body?.workload.running === false);
    if (picture.state.history_seconds && !isFinal) this.#refresh('history', {id, ...(subject.incident && {incident: subject.incident})});
    if (picture.state.collectors.includes('lifecycle')) this.#refresh('runs', row?.workload.appname ? {appname: row.workload.appname} : {id});
    if (row?.live) this.#refresh('processes', {id});
  }

  // Turns the charts to the minutes before the incident at some time, or without one back to the latest.
  #travel(incident) {
    const {replies: {history, ...replies}} = this.#subject;
    // A new subject, so that a reply that is under way is dropped.
    this.#subject = {...this.#subject, incident, replies, requests: {}};
    this.show(this.#subject, this.#subject.picture, this.#subject.stale);
  }

  // Asks once for each picture, and not while the last request is under way.
  async #refresh(route, query) {
    const subject = this.#subject;
    const {picture, replies, requests} = subject;
    if (requests[route]?.busy || requests[route]?.picture === picture) return;
    requests[route] = {picture, busy: true};
    const reply = await this.#ask(route, query);
    requests[route].busy = false;
    replies[route] = {body: replies[route]?.body, ...reply};
    if (subject === this.#subject) this.#draw();
  }

  #draw() {
    if (!this.#subject) return;
    const {stale} = this.#subject;
    const {title, marks, content} = this.#describe();
    patch(this.#element, html('article', {},
      html('header', {},
        html('div', {}, html('h2', {id: 'details-title'}, title), marks),
        html('button', {class: 'close', 'aria-label': 'Close'}, '×')),
      html('div', {class: 'story'}, stale && notice('bad', 'Stale data', 'These figures are no longer updated')),
      html('div', {class: stale ? 'outdated' : null}, content)));
  }

  #describe() {
    const {kind, key, picture, replies} = this.#subject;
    if (kind === 'node') return {title: picture.state.node.hostname, content: nodeDetails(picture)};
    if (kind === 'cgroup') return {title: key, content: cgroupDetails(key, picture, replies.processes)};

    const remembered = rememberedNames(key, replies);
    let row = this.#subject.row ?? (remembered && toGoneRow(remembered, picture.state));
    if (!row) {
      const isLoading = Object.values(this.#subject.requests).some(({busy}) => busy) && !replies.runs;
      return {title: key, content: !isLoading && notice('', 'Not found', 'The node has no such workload, and remembers none')};
    }
    // An incident has only some of the names.
    if (row.unlisted) row = {...row, workload: {...row.workload, ...remembered}};
    return {title: row.title, marks: badges(row), content: workloadDetails(row, picture, replies, {cursor: this.#cursor, incident: this.#subject.incident})};
  }
}

function rememberedNames(id, {history, runs}) {
  return history?.body ? {id, ...history.body.workload} : runs?.body?.runs.find((run) => run.id === id);
}
