// The exporter's time, which may differ from the browser's, and goes on when the exporter stops answering.
// Times are seconds since 1970.

import {html, patch} from './dom.js';
import {duration} from './format.js';

let ahead = 0;

export const now = () => Date.now() / 1000 + ahead;

export const parseTime = (text) => (text ? Date.parse(text) / 1000 : null);

export function setClock(state) {
  ahead = parseTime(state.time) + state.age_seconds - Date.now() / 1000;
}

const formatter = (options) => new Intl.DateTimeFormat('en-GB', options).format;
const day = formatter({day: 'numeric', month: 'short'});
const minute = formatter({timeStyle: 'short'});
const second = formatter({timeStyle: 'medium'});

export const timeOfDay = (time, withSeconds) => (withSeconds ? second : minute)(1000 * time);

// In the browser's time zone. Another day's time has its date, in place of the seconds.
export const clockTime = (time, withSeconds) =>
  (day(1000 * time) === day(1000 * now()) ? timeOfDay(time, withSeconds) : `${day(1000 * time)} ${timeOfDay(time)}`);

export const timeZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

// An element that tickAges keeps up to date.
export const age = (since) => html('span', {'data-since': since}, duration(now() - since));

export const ago = (time) => [age(time), ' ago'];

export function tickAges() {
  for (const element of document.querySelectorAll('[data-since]')) patch(element, duration(now() - element.dataset.since));
}
