package collector

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/golden"
	"github.com/workloadexporter/workload_exporter/workload"
)

// The reasons for leaving out a family.
const (
	alwaysZero   = "On cgroup v2, cAdvisor serves a constant 0 unless it is told to measure load"
	offByDefault = "cAdvisor serves it only when it is told to"
	hardware     = "It describes hardware, which is node_exporter's job"
)

// leftOut has the families of cAdvisor that have no row.
var leftOut = map[string]string{
	alwaysZero: "container_cpu_load_average_10s container_cpu_load_d_average_10s container_tasks_state",
	offByDefault: "container_cpu_schedstat_* container_hugetlb_* container_llc_occupancy_bytes container_memory_bandwidth_* container_memory_migrate " +
		"container_memory_numa_pages container_network_advance_tcp_stats_total container_network_udp* container_perf_* container_referenced_bytes",
	hardware: "machine_cpu_books machine_cpu_drawers machine_cpu_cache_capacity_bytes machine_dimm_* machine_node_* machine_nvm_* machine_thread_siblings_count",
}

// cadvisorsDefaults are the container families that cAdvisor serves with no flag, without their prefix.
const cadvisorsDefaults = `blkio_device_usage_total cpu_cfs_burst_periods_total cpu_cfs_burst_seconds_total cpu_cfs_periods_total
	cpu_cfs_throttled_periods_total cpu_cfs_throttled_seconds_total cpu_load_average_10s cpu_load_d_average_10s cpu_system_seconds_total
	cpu_usage_seconds_total cpu_user_seconds_total creation_time_seconds fs_inodes_free fs_inodes_total fs_io_cost_indebt_seconds_total
	fs_io_cost_indelay_seconds_total fs_io_cost_usage_seconds_total fs_io_cost_wait_seconds_total fs_io_current fs_io_time_seconds_total
	fs_io_time_weighted_seconds_total fs_limit_bytes fs_read_seconds_total fs_reads_bytes_total fs_reads_merged_total fs_reads_total
	fs_sector_reads_total fs_sector_writes_total fs_usage_bytes fs_write_seconds_total fs_writes_bytes_total fs_writes_merged_total
	fs_writes_total health_state last_seen memory_cache memory_events_high_total memory_events_max_total memory_failcnt memory_failures_total
	memory_file_dirty_bytes memory_file_writeback_bytes memory_kernel_usage memory_mapped_file memory_max_usage_bytes memory_pgscan_total
	memory_pgsteal_total memory_rss memory_swap memory_total_active_file_bytes memory_total_inactive_file_bytes memory_usage_bytes
	memory_working_set_bytes memory_workingset_refault_anon_total memory_workingset_refault_file_total network_receive_bytes_total
	network_receive_errors_total network_receive_packets_dropped_total network_receive_packets_total network_transmit_bytes_total
	network_transmit_errors_total network_transmit_packets_dropped_total network_transmit_packets_total oom_events_total
	pressure_cpu_stalled_seconds_total pressure_cpu_waiting_seconds_total pressure_io_stalled_seconds_total pressure_io_waiting_seconds_total
	pressure_memory_stalled_seconds_total pressure_memory_waiting_seconds_total scrape_error spec_cpu_period spec_cpu_quota spec_cpu_shares
	spec_memory_limit_bytes spec_memory_reservation_limit_bytes spec_memory_swap_limit_bytes start_time_seconds tasks_state`

// howToGet says what a family takes besides --collector.cadvisor.
func howToGet(m Metric) string {
	var flags []string
	for flag, rows := range map[string][]row{"--collector.disk": cadvisorSpaceRows(), "--collector.descriptors": cadvisorProcessRows()} {
		if slices.ContainsFunc(rows, func(r row) bool { return r.name == m.Name }) && !strings.HasPrefix(m.Name, "container_threads") {
			flags = append(flags, flag)
		}
	}
	if strings.Contains(m.Name, "_tcp") {
		flags = []string{"--collector.tcp"}
	}
	if strings.Contains(m.Help, `Only for id="/"`) {
		return "Served for `id=\"/\"` only, with " + quoted(append(flags, "--collector.cadvisor.parents"))
	}
	if len(flags) > 0 {
		return "Served with " + quoted(flags)
	}
	return "Served"
}

func TestEveryFamilyOfCAdvisorIsServedOrExplained(t *testing.T) {
	fates := map[string]string{}
	for reason, families := range leftOut {
		for family := range strings.FieldsSeq(families) {
			fates[family] = "Left out. " + reason
		}
	}
	for _, m := range Metrics() {
		if m.Signal == workload.CAdvisorSignal {
			fates[m.Name] = howToGet(m)
		}
	}
	for family := range strings.FieldsSeq(cadvisorsDefaults) {
		if fates["container_"+family] == "" {
			t.Errorf("container_%s has no row, and no reason for that", family)
		}
	}

	var lines []string
	for family, fate := range fates {
		lines = append(lines, fmt.Sprintf("| `%s` | %s |\n", family, fate))
	}
	slices.Sort(lines)
	const head = "# cAdvisor's families\n\n<!-- Written from the table in collector/ by: go test ./collector -update -->\n\n" +
		"[Coming from cAdvisor](../from-cadvisor.md) says how the values differ.\n\n| Family | Here |\n|---|---|\n"
	golden.Match(t, "../docs/reference/cadvisor-families.md", head+strings.Join(lines, ""))
}
