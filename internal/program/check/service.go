package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/program/config"
)

const (
	serviceUnit = config.Program + ".service"
	// asServiceEnv tells the check that RunAsService starts not to point to itself.
	asServiceEnv = "_WORKLOAD_EXPORTER_CHECKS_AS_SERVICE"
)

func isBesideService(cgroupRoot string) bool {
	_, err := os.Stat(filepath.Join(cgroupRoot, "system.slice", serviceUnit))
	return err == nil && os.Getenv(asServiceEnv) == ""
}

// RunAsService checks with the command line, environment, user, groups, capabilities and namespaces of the running
// service. They are taken from its process, so that every drop-in and credential counts as it does there.
func RunAsService(out io.Writer) error {
	if os.Geteuid() != 0 {
		return errors.New("check --service takes on the service's user, so run it with sudo")
	}
	pid, err := servicePID()
	if err != nil {
		return err
	}
	service, err := readIdentity("/proc/" + strconv.Itoa(pid))
	if err != nil {
		return fmt.Errorf("reading the process of %s: %w", serviceUnit, err)
	}
	args, err := checkArgs(service.args)
	if err != nil {
		return err
	}

	cmd := exec.Command(service.args[0], args...)
	cmd.Env = append(slices.Clip(service.env), asServiceEnv+"=1")
	// The service's user gets a pipe, and no hold of root's terminal.
	var report bytes.Buffer
	fmt.Fprintf(&report, "%-12s %s, with %s\n", "checked as", serviceUnit, service)
	cmd.Stdout, cmd.Stderr = &report, &report
	err = service.run(cmd)
	if err != nil {
		err = fmt.Errorf("the check as %s: %w", serviceUnit, err)
	}
	_, writeErr := report.WriteTo(logging.Harmless(out))
	return errors.Join(err, writeErr)
}

func servicePID() (int, error) {
	output, err := exec.Command("systemctl", "show", "--value", "--property=MainPID", serviceUnit).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("asking systemd for %s: %w: %s", serviceUnit, err, strings.TrimSpace(string(output)))
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(output)))
	if err != nil || pid == 0 {
		return 0, fmt.Errorf("%s is not running; `systemctl status %[1]s` says why", serviceUnit)
	}
	return pid, nil
}

// checkArgs turns the server's command line into a check's arguments.
func checkArgs(server []string) ([]string, error) {
	if len(server) == 0 || !strings.Contains(filepath.Base(server[0]), config.Program) {
		return nil, fmt.Errorf("the main process of %s is %q, not the exporter; if it is just starting, try again", serviceUnit, server)
	}
	flags := slices.DeleteFunc(slices.Clone(server[1:]), func(arg string) bool { return arg == config.Serve })
	return append([]string{config.Check}, flags...), nil
}
