package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestComposeFile(t *testing.T) {
	t.Setenv("DOCKER_GID", "999")
	for _, files := range [][]string{{"compose.yaml"}, {"compose.yaml", "compose.docker-names.yaml"}} {
		var args []string
		for _, file := range files {
			args = append(args, "--file="+deployPath(t, file))
		}
		var config struct {
			Services map[string]struct {
				Volumes []struct{ Type, Source string }
				Ports   []struct {
					HostIP string `json:"host_ip"`
				}
			}
		}
		output := harness.Run(t, harness.Program(t, "docker-compose"), append(args, "config", "--format=json")...)
		harness.Must(t, json.Unmarshal([]byte(output), &config))
		if len(config.Services) != 3 || strings.Contains(output, "docker.sock") != (len(files) == 2) {
			t.Errorf("%q gives %s", files, output)
		}
		for name, service := range config.Services {
			if len(service.Ports) != 1 || service.Ports[0].HostIP != "127.0.0.1" {
				t.Errorf("%s must publish one port, on loopback", name)
			}
			for _, volume := range service.Volumes {
				if strings.HasPrefix(volume.Source, deployPath(t, "")) {
					_, err := os.Stat(volume.Source)
					harness.Must(t, err)
				}
			}
		}
	}
}

func kubedecode(t *testing.T, manifests string) (string, error) {
	t.Helper()
	cmd := exec.Command(harness.Program(t, "kubedecode"))
	cmd.Stdin = strings.NewReader(manifests)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func TestDaemonSetDecodesStrictlyAndHasNoPrivilege(t *testing.T) {
	manifests := readDeployed(t, "kubernetes/workload-exporter.yaml")
	if _, err := kubedecode(t, strings.Replace(manifests, "readOnly:", "readonly:", 1)); err == nil {
		t.Error("a misspelt field is let through")
	}
	objects, err := kubedecode(t, manifests)
	harness.Must(t, err)

	type mount struct {
		Name     string
		ReadOnly bool
	}
	var daemonSet struct {
		Spec struct {
			Template struct {
				Spec struct {
					HostPID, HostIPC, HostNetwork bool
					SecurityContext               struct{ RunAsNonRoot bool }
					Containers                    []struct {
						VolumeMounts    []mount
						SecurityContext struct {
							Privileged   bool
							Capabilities struct{ Add, Drop []string }
						}
					}
				}
			}
		}
	}
	harness.Must(t, json.Unmarshal([]byte(objects[strings.LastIndex(objects, "\n"):]), &daemonSet))
	pod := daemonSet.Spec.Template.Spec
	container := pod.Containers[0]
	capabilities := container.SecurityContext.Capabilities
	if pod.HostPID || pod.HostIPC || pod.HostNetwork || !pod.SecurityContext.RunAsNonRoot || container.SecurityContext.Privileged ||
		len(capabilities.Add) > 0 || !slices.Equal(capabilities.Drop, []string{"ALL"}) ||
		slices.ContainsFunc(container.VolumeMounts, func(m mount) bool { return !m.ReadOnly && m.Name != "state" }) {
		t.Errorf("the pod has a privilege: %+v", pod)
	}
}
