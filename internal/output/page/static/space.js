// Disk space, which the exporter has only with --collector.disk.

import {ago} from './clock.js';
import {html} from './dom.js';
import {bytes, bytesOf, percent} from './format.js';
import {share, spaceOf, volumesOf} from './model.js';
import {facts, link, section, table} from './sections.js';
import {mayLackDown} from './troubles.js';

const LARGEST = 10;

function toStorage({orchestrator, device, values}) {
  const size = values.workload_storage_size_bytes;
  const used = size - values.workload_storage_available_bytes;
  return {name: `${device} (${orchestrator})`, size, used, full: share(used, size)};
}

export const fullestStorage = ({storages}) => storages.map(toStorage).sort((a, b) => b.full - a.full)[0];

const measured = (timestamp) => timestamp != null && ago(timestamp);

export function storageSections(picture) {
  const {state, rows} = picture;
  if (!state.collectors.includes('disk')) {
    return section('Disk space', html('p', {class: 'muted'}, 'Start the exporter with ', html('code', {}, '--collector.disk'), ' to see the sizes of containers and volumes.'));
  }
  const users = [
    ...rows.map((row) => ({name: () => linkTo(row), size: spaceOf(row), time: row.workload.values?.workload_disk_timestamp_seconds})),
    ...state.volumes.map(({volume, values}) => ({name: () => volumeName(volume, picture), size: values.workload_volume_bytes, time: values.workload_volume_timestamp_seconds})),
  ].filter(({size}) => size != null).sort((a, b) => b.size - a.size).slice(0, LARGEST);
  return section('Disk space',
    state.storages.length + users.length === 0 && html('p', {class: 'muted'}, 'Nothing has been measured yet.'),
    table(['Storage', 'Used', 'Full'], state.storages.map(toStorage).map(({name, used, size, full}) => [name, bytesOf(used, size), percent(full)])),
    table(['The largest containers and volumes', 'Size', 'Measured'], users.map(({name, size, time}) => [name(), bytes(size), measured(time)])));
}

const linkTo = (row) => link({'data-open': row.id}, row.title);

function volumeName(volume, {rows, state}) {
  const mounters = rows.filter((row) => volumesOf(row).includes(volume));
  // A container's volumes are known once it has been measured.
  const allKnown = !mayLackDown(state) && rows.every((row) => row.workload.kind !== 'container' || !row.workload.image || row.unlisted || spaceOf(row) != null);
  return [`Volume ${volume}`, html('div', {class: 'muted'}, mounters.length > 0
    ? ['mounted by ', mounters.map((row, i) => [i > 0 && ', ', linkTo(row)])]
    : allKnown ? 'unused' : 'who mounts it is not known')];
}

export function spaceSection(row, {volumes}) {
  if (spaceOf(row) == null) return null;
  const {values} = row.workload;
  const sizeOf = (wanted) => bytes(values.workload_disk_bytes.find(({type}) => type === wanted)?.value);
  // Docker and Podman can each have a volume of one name.
  const volumeSize = (name) => {
    const namesakes = volumes.filter(({volume}) => volume === name);
    const own = namesakes.length === 1 ? namesakes[0] : namesakes.find(({orchestrator}) => orchestrator === row.workload.orchestrator);
    return bytes(own?.values.workload_volume_bytes);
  };
  return section('Disk space',
    facts(['Writable layer', sizeOf('layer')], ['Logs', sizeOf('log')], ['Measured', measured(values.workload_disk_timestamp_seconds)]),
    table(['Volume', 'Size'], volumesOf(row).map((volume) => [volume, volumeSize(volume)])));
}
