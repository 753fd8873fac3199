// Command floor measures the least that a step can cost: the CPU time the kernel takes to hand over the files
// that the exporter reads at every step, through held descriptors and with nothing parsed.
//
// Usage: floor GLOB, where GLOB matches cgroup directories. It prints milliseconds per step.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

var files = []string{
	"cpu.stat", "cpu.stat.local", "cpuset.cpus.effective", "cpu.pressure", "io.stat", "io.pressure", "pids.current",
	"memory.current", "memory.peak", "memory.stat", "memory.pressure",
}

const rounds = 10

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: floor GLOB")
	}
	dirs, err := filepath.Glob(os.Args[1])
	if err != nil || len(dirs) == 0 {
		log.Fatalf("nothing matches %s", os.Args[1])
	}
	var held []int
	for _, dir := range dirs {
		for _, name := range files {
			// A controller that is off has no files.
			if fd, err := syscall.Open(filepath.Join(dir, name), syscall.O_RDONLY, 0); err == nil {
				held = append(held, fd)
			}
		}
	}
	buf := make([]byte, 1<<14)
	step := func() {
		for _, fd := range held {
			if _, err := syscall.Pread(fd, buf, 0); err != nil {
				log.Fatal(err)
			}
		}
	}
	step()
	start := cpuTime()
	for range rounds {
		step()
	}
	fmt.Println(float64(cpuTime()-start) / rounds / float64(time.Millisecond))
}
