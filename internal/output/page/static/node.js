// The node as a whole: what is in no workload, the limits that workloads share, and disk space.

import {html} from './dom.js';
import {UNKNOWN, bytes, bytesOf, coreLimit, cores, percent} from './format.js';
import {facts, section, table} from './sections.js';
import {storageSections} from './space.js';

export function nodeDetails(picture) {
  const {node, rest, groups} = picture.state;
  return [
    section('Capacity', facts(
      ['CPU', coreLimit(node.cpus)], ['Memory', bytes(node.memory_bytes)],
      ['Memory headroom', bytes(node.values.workload_node_memory_headroom_bytes)])),
    rest.length > 0 && section('The rest of the node',
      html('p', {class: 'muted'}, 'This is in no workload: the kernel, login sessions, and workloads that are filtered out or too short to name.'),
      table(['Top-level cgroup', 'Cores', 'Memory'], rest.map(({cgroup, rates, values}) =>
        [cgroup === '/' ? '/ (the kernel and all else)' : cgroup, cores(rates.cpu_cores), bytes(values.workload_rest_memory_working_set_bytes)])),
      table(['The largest in it, and the flag that would report each', 'Cores', 'Memory'], node.largest_in_rest.map((largest) =>
        [html('code', {}, largest.flag), cores(largest.cpu_cores), bytes(largest.working_set_bytes)]))),
    storageSections(picture),
    groups.length > 0 && section('Pods, and groups with a shared limit', table(['Group', 'Cores', 'Throttled', 'Memory'], groups.map(groupLine))),
  ];
}

function groupLine({cgroup, namespace, pod, rates, values}) {
  const {workload_group_cpu_limit_cores: quota, workload_group_memory_working_set_bytes: used, workload_group_memory_limit_bytes: limit} = values;
  return [
    pod ? `${namespace}/${pod}` : cgroup,
    cores(rates.cpu_cores) + (quota == null ? '' : ` of ${Number(quota.toFixed(3))}`),
    quota == null ? UNKNOWN : percent(rates.throttled_share),
    limit == null ? bytes(used) : bytesOf(used, limit),
  ];
}
