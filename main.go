// Otherwise the runtime reads its own cpu.max every second while it is busy, as it is during a scrape.
//go:debug updatemaxprocs=0

// Command workload_exporter tells Prometheus what every container, systemd unit and virtual machine on a Linux node uses.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/go-kit/log"
	"github.com/prometheus/common/version"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/output/web/token"
	"github.com/workloadexporter/workload_exporter/internal/program/check"
	"github.com/workloadexporter/workload_exporter/internal/program/client"
	"github.com/workloadexporter/workload_exporter/internal/program/config"
	"github.com/workloadexporter/workload_exporter/internal/program/exporter"
	"github.com/workloadexporter/workload_exporter/internal/program/state"
)

func main() {
	// `go install` stamps no version, but records the module's.
	if build, ok := debug.ReadBuildInfo(); ok && version.Version == "" {
		version.Version = strings.TrimPrefix(build.Main.Version, "v")
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintf(logging.Harmless(os.Stderr), "%s: error: %v\n", config.Program, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	line, err := config.Parse(args)
	if err != nil {
		return err
	}
	if line.Command == config.Token {
		return printToken(line)
	}
	if line.AsService {
		return check.RunAsService(os.Stdout)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	switch line.Command {
	case config.Why:
		return client.Why(ctx, line.Client, os.Stdout)
	case config.Top:
		return client.Top(ctx, line.Client, os.Stdout)
	}
	settings, err := line.Config(config.ThisSystem())
	if err != nil {
		return err
	}
	if line.Command == config.ChownState {
		return state.GiveToNobody(settings.StateFile)
	}
	if line.Command == config.Check {
		return check.Run(ctx, settings, os.Stdout)
	}
	return exporter.Serve(ctx, settings, logging.New(os.Stderr, settings.Log))
}

func printToken(line *config.CommandLine) error {
	tokens, lifetime, err := line.TokenRequest()
	if err != nil {
		return err
	}
	keeper, err := token.Open(tokens, log.NewNopLogger())
	if err != nil {
		return err
	}
	signed, err := keeper.Issue(lifetime)
	if err != nil {
		return err
	}
	_, err = fmt.Println(signed)
	return err
}
