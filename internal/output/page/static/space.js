// Disk space, which the exporter has only with --collector.disk.

import {ago} from './clock.js';
import {bytes, bytesOf, percent} from './format.js';
import {share, spaceOf} from './model.js';
import {facts, section, table} from './sections.js';

const LARGEST = 10;

function toStorage({orchestrator, device, values}) {
  const size = values.workload_storage_size_bytes;
  const used = size - values.workload_storage_available_bytes;
  return {name: `${device} (${orchestrator})`, size, used, full: share(used, size)};
}

export const fullestStorage = ({storages}) => storages.map(toStorage).sort((a, b) => b.full - a.full)[0];

const measured = (timestamp) => timestamp != null && ago(timestamp);

export function storageSections({state, rows}) {
  const users = [
    ...rows.map((row) => [row.title, spaceOf(row), row.workload.values?.workload_disk_timestamp_seconds]),
    ...state.volumes.map(({volume, values}) => [`Volume ${volume}`, values.workload_volume_bytes, values.workload_volume_timestamp_seconds]),
  ].filter(([, size]) => size != null).sort((a, b) => b[1] - a[1]).slice(0, LARGEST);
  return (state.storages.length > 0 || users.length > 0) && section('Disk space',
    table(['Storage', 'Used', 'Full'], state.storages.map(toStorage).map(({name, used, size, full}) => [name, bytesOf(used, size), percent(full)])),
    table(['The largest containers and volumes', 'Size', 'Measured'], users.map(([name, size, timestamp]) => [name, bytes(size), measured(timestamp)])));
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
    table(['Volume', 'Size'], (values.workload_volume_info ?? []).map(({volume}) => [volume, volumeSize(volume)])));
}
