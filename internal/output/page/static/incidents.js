// What has gone wrong: who, when, why and how often.

import {SteadyList, heldNote} from './aim.js';
import {ago, clockTime, now} from './clock.js';
import {byId, html, patch} from './dom.js';
import {count} from './format.js';
import {appTitle, nameOf} from './names.js';
import {NAMELESS, why} from './words.js';

const FEW = 5;
// An older incident is listed in grey.
const FRESH_SECONDS = 3600;

const list = new SteadyList(byId('incidents'));

export const toneOfIncident = ({time}) => (now() - time < FRESH_SECONDS ? 'bad' : null);

export const howOften = ({count: n, firstTime}) => n > 1 && `${count(n)} times since ${clockTime(firstTime)}`;

// failure is why the exporter did not give them at the last try.
export function showIncidents({incidents, incidentsSince, state}, {all, failure}) {
  const current = new Map(incidents.map((incident) => [incident.id, incident]));
  const shown = list.arrange(incidents, (incident) => current.get(incident.id) ?? incident, all ? Infinity : FEW);
  const since = incidentsSince != null && `since ${clockTime(incidentsSince)}`;
  // Older ones come from the runtimes' own records, which have only some.
  const scope = incidents.at(-1)?.time < incidentsSince ? `complete ${since}` : since;
  patch(byId('incidents'),
    html('h2', {}, 'Incidents',
      shown.length > 0 && html('span', {class: 'since', title: failure}, failure ? 'not up to date' : scope),
      heldNote(list),
      incidents.length > FEW &&
        html('button', {class: 'link', 'data-incidents': all ? 'few' : 'all'}, all ? 'Show fewer' : `+${count(incidents.length - FEW)} more`)),
    shown.length > 0 ? html('ol', {}, shown.map(line)) : nothing(since, failure, state));
}

function nothing(since, failure, {collectors}) {
  const say = (tone, verdict, detail) => html('div', {class: `nothing ${tone}`}, html('strong', {}, verdict), html('p', {class: 'muted'}, detail));
  if (!collectors.includes('lifecycle')) return say('', 'Not known', 'The lifecycle collector is off.');
  if (failure || !since) return say('', 'Not known', failure);
  return say('good', `None ${since}`, 'The exporter has seen no crash, OOM kill or failed health check.');
}

function line(incident) {
  const {row} = incident;
  const name = incident.kind === 'node_down' ? 'The node' : appTitle(incident) || incident.cgroup?.split('/').at(-1);
  const often = howOften(incident);
  const reason = why(incident) + (row || name ? '' : `. ${NAMELESS}`);
  return html('li', {class: toneOfIncident(incident)},
    html(row ? 'button' : 'div', {class: 'incident', 'data-open': row?.id},
      html('time', {}, clockTime(incident.time, true)),
      row ? nameOf(row) : html('span', {class: name ? 'who' : 'who muted'}, html('span', {}, name || 'No name')),
      html('span', {class: 'why', title: reason}, reason, often && html('span', {class: 'muted'}, ` · ${often}`)),
      html('span', {class: 'ago muted'}, ago(incident.time))));
}
