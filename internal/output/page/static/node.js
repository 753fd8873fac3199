// The node as a whole: what is in no workload, the limits that workloads share, and disk space.

import {html} from './dom.js';
import {UNKNOWN, bytes, bytesOf, coreLimit, cores, percent} from './format.js';
import {jobsSection} from './jobs.js';
import {processSection} from './processes.js';
import {facts, link, section, table} from './sections.js';
import {storageSections} from './space.js';

export function nodeDetails(picture) {
  const {node, rest, groups} = picture.state;
  return [
    section('Capacity', facts(
      ['CPU', coreLimit(node.cpus)], ['Memory', bytes(node.memory_bytes)],
      ['Memory headroom', bytes(node.values.workload_node_memory_headroom_bytes)])),
    jobsSection(picture.state),
    rest.length > 0 && section('The rest of the node',
      html('p', {class: 'muted'}, 'This is in no workload: the kernel, login sessions, and workloads that are filtered out or too short to name.'),
      table(['Top-level cgroup', 'Cores', 'Memory'], rest.map(({cgroup, rates, values}) =>
        [link({'data-cgroup': cgroup}, cgroup === '/' ? '/ (the kernel and all else)' : cgroup), cores(rates.cpu_cores), bytes(values.workload_rest_memory_working_set_bytes)])),
      table(['The largest in it, and the flag that would report each', 'Cores', 'Memory'], node.largest_in_rest.map((largest) =>
        [[link({'data-cgroup': largest.cgroup}, largest.cgroup.split('/').at(-1)), html('div', {class: 'muted'}, html('code', {}, largest.flag))],
          cores(largest.cpu_cores), bytes(largest.working_set_bytes)]))),
    storageSections(picture),
    groups.length > 0 && section('Pods, and groups with a shared limit', table(['Group', 'Cores', 'Throttled', 'Memory'], groups.map(groupLine))),
  ];
}

// A cgroup in the rest of the node. reply is that of /processes.
export function cgroupDetails(cgroup, picture, reply) {
  const flag = picture.state.node.largest_in_rest.find((largest) => largest.cgroup === cgroup)?.flag;
  return [
    section('In no workload', html('p', {class: 'muted'},
      'This is part of ', link({'data-node': 1}, 'the rest of the node'), '. ', flag && [html('code', {}, flag), ' would report it as a workload.'])),
    processSection(reply),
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
