package golden_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"mime"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	promlabels "github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// awkward are the bytes that mean something to a format, or are not UTF-8.
var awkward = []string{
	"\x00", "\n", "\r", `"`, `\`, `\n`, "\xff", "\xe2\x82", "\xed\xa0\x80", "\ufffd", "\ufeff\u2028", "\n# EOF\n", `"} 1 # {`, "\x1b\t:|@", "数据😀",
}

// marker starts every name, to show where one has got to.
const marker = "zq"

// TestNoNameFailsAScrape runs the exporter with every collector on a node where all names are random bytes, and reads
// every format that it offers. It names no label, so it covers new ones too.
func TestNoNameFailsAScrape(t *testing.T) {
	for seed, piece := range awkward {
		t.Run(fmt.Sprintf("%+q", piece), func(t *testing.T) {
			n, names := newNode(t), namer{rand.New(rand.NewPCG(18, uint64(seed))), piece}
			n.hostname, n.moreFlags = names.without("\x00"), []string{"--workload.label-include=.*"}
			ending := n.addNamedWorkloads(names)
			saved := n.firstStep()
			harness.Must(t, os.RemoveAll(n.Path(harness.CgroupDir+ending)))
			second := n.step(saved)

			checkFormats(t, second.Exporter)
			harness.Must(t, second.Stop())
			if !strings.Contains(second.otlp(), marker) { // Decoding it checks that all strings are UTF-8.
				t.Error("the OTLP export has no name")
			}
			for line := range strings.Lines(second.statsd()) {
				if !statsdLine.MatchString(line) || !utf8.ValidString(line) {
					t.Errorf("%q is no line of statsd", line)
				}
			}
		})
	}
}

var statsdLine = regexp.MustCompile(`^ERU\.[^:|@#\s\p{Cc}]+:[\d.]+\|g\n$`)

// A namer makes names that all have one awkward piece, followed by others and by any bytes.
type namer struct {
	*rand.Rand
	piece string
}

// name is short enough for a file's name, even when every byte is escaped.
func (r namer) name() string {
	name := fmt.Appendf(nil, "%s%s%04d", marker, r.piece, r.IntN(1e4))
	for range r.IntN(4) {
		name = append(append(name, awkward[r.IntN(len(awkward))]...), byte(r.UintN(256)))
	}
	return string(name)
}

// without leaves out the bytes that a source cannot hold.
func (r namer) without(forbidden string) string {
	name := r.name()
	for i := range len(forbidden) {
		name = strings.ReplaceAll(name, forbidden[i:i+1], "")
	}
	return name
}

func (r namer) file() string { return r.without("/\x00") }

// text is for JSON and protobuf, which hold only UTF-8. It may be longer than an exemplar.
func (r namer) text() string {
	return strings.ToValidUTF8(r.name()+strings.Repeat(r.piece, r.IntN(2)*40), "?")
}

// unit spells a name as systemd does.
func (r namer) unit() (escaped string) {
	for _, b := range []byte(r.name()) {
		escaped += fmt.Sprintf(`\x%02x`, b)
	}
	return escaped
}

// addNamedWorkloads has a workload for each source of names. It returns the cgroup of one that may end.
func (n node) addNamedWorkloads(r namer) (ending string) {
	n.Write("sys/dev/block/8:0/uevent", "DEVNAME="+r.without("\n")+"\n")
	container, eru := id("d1"), "eru.slice/eru-1.service"
	ending = "system.slice/" + r.unit() + ".service"
	cgroups := []string{
		ending, "system.slice/" + r.unit() + ".service", "system.slice/" + r.file() + ".service", "system.slice/a@" + r.unit() + ".service",
		r.unit() + ".slice/b.service", userManager + "app.slice/" + r.unit() + ".service", "jobs/" + r.file(), "lxc.payload." + r.file(),
		"machine.slice/systemd-nspawn@" + r.unit() + ".service", "nomad.slice/share.slice/84407c34-35e1-b0cb-4a8f-f3b6c9a8cc81." + r.file() + ".scope",
		"docker/" + container, "machine.slice/libpod-" + id("e1") + ".scope", "default/c1", "kubepods/besteffort/pod3/crio-" + id("a3"),
		`machine.slice/machine-qemu\x2d3\x2ddb.scope`, "qemu.slice/100.scope", eru,
	}
	for i, cgroup := range cgroups {
		n.full(cgroup, 100*i)
		// A histogram keeps one exemplar for each bucket, so the workloads are spread over them.
		n.cgroupFiles(cgroup, files{"memory.current": fmt.Sprint(2<<20 + 1<<(20+r.IntN(17))), "memory.max": "max"})
		n.network(fmt.Sprint(i), i, r.without("\x00\n\r\t\v\f /:"))
		n.process(100+i, cgroup, fmt.Sprint(i))
	}
	n.full(r.file(), 0) // This is no workload, but a part of the node's rest.

	n.serveEngine("run/docker.sock", engineContainer{ID: container, Names: []string{"/" + r.text()}, Image: r.text(),
		Labels: labels{"com.docker.compose.project": r.text(), "com.docker.compose.service": r.text(), r.text(): r.text()}})
	n.serveEngine("run/podman/podman.sock", engineContainer{ID: id("e1"), Names: []string{"/" + r.text()}, Image: r.text()})
	n.serveContainerd("run/containerd/containerd.sock", []containerdContainer{{"default", "c1", "default/c1", labels{"nerdctl/name": r.text(), r.text(): r.text()}}})
	n.Write("var/log/containers/"+r.without("/\x00_")+"_"+r.without("/\x00_")+"_"+r.without("/\x00_")+"-"+id("a3")+".log", "")
	var vm strings.Builder
	harness.Must(n.t, xml.EscapeText(&vm, []byte(r.name())))
	n.Write("run/libvirt/qemu/db.xml", "<domstatus state='running' pid='9'><domain type='kvm' id='3'><name>"+vm.String()+"</name></domain></domstatus>")
	n.Write("etc/pve/qemu-server/100.conf", "name: "+r.without("\n")+"\n")
	meta, err := json.Marshal(struct {
		ID         string `json:"id"`
		Kind       string `json:"kind"`
		Appname    string `json:"appname"`
		Entrypoint string `json:"entrypoint"`
		Cgroup     string `json:"cgroup"`
		Labels     labels `json:"labels"`
	}{"1", "process", r.text(), r.text(), "/sys/fs/cgroup/" + eru, labels{r.text(): r.text()}})
	harness.Must(n.t, err)
	n.Write("run/eru/workloads/1.json", string(meta))
	n.serveCocoon("run/cocoond.sock", "[]")
	return ending
}

// checkFormats takes the formats from the exporter's refusal of an unknown one.
func checkFormats(t *testing.T, e *harness.Exporter) {
	var refusal struct{ AllowedMediaTypes []string }
	harness.Must(t, json.Unmarshal(scrapeAs(t, e, "image/png"), &refusal))
	if len(refusal.AllowedMediaTypes) == 0 {
		t.Fatal("no format is offered")
	}
	workloads := len(e.Scrape(t).Select("workload_info"))
	for _, format := range refusal.AllowedMediaTypes {
		body := scrapeAs(t, e, format)
		mediaType, _, err := mime.ParseMediaType(format)
		harness.Must(t, err)
		if strings.HasSuffix(mediaType, "json") {
			if !json.Valid(body) || !utf8.Valid(body) {
				t.Errorf("%s is no JSON", format)
			}
			continue
		}
		found, err := parseAsPrometheus(body, format)
		switch {
		case err != nil:
			t.Errorf("%s: %v", format, err)
		case found.workloads != workloads || workloads < 16:
			t.Errorf("%s has %d workloads, and plain text has %d", format, found.workloads, workloads)
		case found.namedExemplars == 0 && !strings.HasPrefix(mediaType, "text/"):
			t.Errorf("%s has no exemplar with a name", format)
		}
	}
}

type findings struct{ workloads, namedExemplars int }

// parseAsPrometheus returns an error for what would cost Prometheus the scrape, a sample or an exemplar.
func parseAsPrometheus(body []byte, contentType string) (found findings, err error) {
	parser, err := textparse.New(body, contentType, nil, textparse.ParserOptions{FallbackContentType: "text/plain", KeepClassicOnClassicAndNativeHistograms: true})
	if parser == nil {
		return found, err
	}
	seen := map[string]bool{}
	for {
		entry, err := parser.Next()
		switch {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return found, err
		case entry != textparse.EntrySeries && entry != textparse.EntryHistogram:
			continue
		}
		var series promlabels.Labels
		parser.Labels(&series)
		_, repeats := series.HasDuplicateLabelNames()
		if repeats || seen[series.String()] || !series.IsValid(model.UTF8Validation) {
			return found, fmt.Errorf("%s is served twice, or is not valid", series)
		}
		seen[series.String()] = true
		if series.Get(model.MetricNameLabel) == "workload_info" {
			found.workloads++
		}
		for e := (exemplar.Exemplar{}); parser.Exemplar(&e); e = (exemplar.Exemplar{}) {
			var text string
			e.Labels.Range(func(l promlabels.Label) { text += l.Name + l.Value })
			if !utf8.ValidString(text) || utf8.RuneCountInString(text) > exemplar.ExemplarMaxLabelSetLength {
				return found, fmt.Errorf("the exemplar %s is too long, or is not UTF-8", e.Labels)
			}
			found.namedExemplars += strings.Count(text, marker)
		}
	}
}
