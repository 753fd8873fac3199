// Everything about one workload, in a dialog that follows it while it is open.

import {byId, html, patch} from './dom.js';
import {UNKNOWN, byteRate, bytes, count, duration, percent, roughCount} from './format.js';
import {cpuGauge, memoryGauge} from './gauges.js';
import {gapNotice, notice} from './notices.js';

export class Details {
  #dialog = byId('details');
  // The row as last seen, which stays on show if its workload stops.
  #row;

  constructor(onClose) {
    // The close event alone comes late enough for a new snapshot to open the dialog again.
    this.#dialog.addEventListener('cancel', onClose);
    this.#dialog.addEventListener('close', () => this.#dialog.open || onClose());
    this.#dialog.addEventListener('click', ({target}) => {
      // The content fills the dialog, so only a click on the backdrop has the dialog as its target.
      if (target === this.#dialog || target.closest('.close')) onClose();
    });
  }

  show(id, picture, stale) {
    if (!id) {
      this.#dialog.close();
      return;
    }
    const row = picture.rows.find((candidate) => candidate.id === id);
    if (row || this.#row?.id !== id) this.#row = row;
    patch(this.#dialog, html('article', {},
      html('header', {},
        html('h2', {id: 'details-title'}, this.#row?.title ?? id),
        html('button', {class: 'close', 'aria-label': 'Close'}, '×')),
      html('div', {},
        stale && notice('bad', 'Stale data', 'These figures are no longer updated'),
        !row && notice('warn', 'Not running', this.#row ? 'These are its last figures' : 'The node has no such workload now')),
      this.#row && html('div', {class: row && !stale ? null : 'outdated'}, sections(this.#row, picture))));
    if (!this.#dialog.open) this.#dialog.showModal();
  }
}

function sections(row, {state: {node}, rows}) {
  const {workload, app} = row;
  const {rates, values} = workload;
  const networkOwner = rows.find(({id}) => id === workload.network)?.title;
  return [
    section('CPU', cpuGauge(row, node), facts(
      ['Throttled periods', percent(row.throttled)],
      ['Time stalled', percent(row.stalls.cpu)],
      ['Tasks', count(values.workload_pids) + (values.workload_pids_limit ? ` of ${count(values.workload_pids_limit)}` : '')])),
    section('Memory', memoryGauge(row, node), facts(
      ...(values.workload_memory_bytes ?? []).map(({type, value}) => [type, bytes(value)]),
      ['Time stalled', percent(row.stalls.memory)],
      ['OOM kills here', count(values.workload_memory_events_total?.find(({event}) => event === 'oom_kill')?.value)])),
    workload.gaps.length > 0 && section('What is missing', workload.gaps.map(gapNotice)),
    section('Network',
      facts(['In', byteRate(rates.network_receive_bytes)], ['Out', byteRate(rates.network_transmit_bytes)],
        ['Reported by', networkOwner]),
      totals(values, (series) => series.nic, [
        ['Received', 'workload_network_receive_bytes_total', bytes], ['Sent', 'workload_network_transmit_bytes_total', bytes],
        ['Drops in', 'workload_network_receive_drops_total', roughCount], ['Drops out', 'workload_network_transmit_drops_total', roughCount]])),
    section('Disk',
      facts(['Read', byteRate(rates.io_read_bytes)], ['Write', byteRate(rates.io_written_bytes)], ['Time stalled', percent(row.stalls.io)]),
      totals(values, (series) => series.dev + (series.stacked === 'true' ? ' (stacked)' : ''), [
        ['Read', 'workload_io_read_bytes_total', bytes], ['Written', 'workload_io_written_bytes_total', bytes],
        ['Reads', 'workload_io_reads_total', roughCount], ['Writes', 'workload_io_writes_total', roughCount]])),
    app && section(`App ${app.title}`, facts(
      ['Starts', count(app.starts)], ['Exits', count(app.exits)], ['Last exit code', count(app.exitCode)],
      ['OOM kills', app.killsText], ['Last OOM kill', app.killAge == null ? UNKNOWN : `${duration(app.killAge)} ago`])),
    section('Identity', names(
      ['Kind', `${workload.kind} (${workload.orchestrator})`], ['Running for', row.age != null && duration(row.age)],
      ['Health', workload.health], ['Image', workload.image], ['Namespace', workload.namespace],
      ['Id', workload.id], ['Cgroup', workload.cgroup])),
    Object.keys(workload.labels).length > 0 &&
      section('Labels', names(...Object.entries(workload.labels).map(([key, value]) => [key, value || '""']))),
  ];
}

const section = (title, ...content) => html('section', {}, html('h3', {}, title), content);

const list = (className, entries) =>
  html('dl', {class: className}, entries.filter(([, value]) => value).map(([term, value]) =>
    html('div', {}, html('dt', {}, term), html('dd', {}, value))));

const facts = (...entries) => list('facts', entries);

const names = (...entries) => list('names', entries);

// A table with a line for each interface or device, and a column for each [heading, metric, format].
function totals(values, nameOf, columns) {
  const lines = (values[columns[0][1]] ?? []).map(nameOf);
  const cell = (name, [, metric, format]) => format(values[metric]?.find((series) => nameOf(series) === name)?.value);
  return lines.length > 0 && html('table', {},
    html('tr', {}, html('th', {scope: 'col'}, 'In total'), columns.map(([heading]) => html('th', {scope: 'col'}, heading))),
    lines.map((name) => html('tr', {}, html('th', {scope: 'row'}, name), columns.map((column) => html('td', {}, cell(name, column))))));
}
