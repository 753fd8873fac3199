package client

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/workloadexporter/workload_exporter/internal/golden"
)

// serveTestdata answers each route with its file. Only shop-web-2 has a history.
func serveTestdata(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/history" && (!strings.HasPrefix(r.FormValue("id"), "4f6c") || r.FormValue("incident") != "2026-12-30T03:00:36Z") {
		http.NotFound(w, r)
		return
	}
	http.ServeFile(w, r, "testdata"+r.URL.Path+".json")
}

func listen(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func printed(t *testing.T, command string, options Options, columns int) (string, error) {
	out := &screen{columns: columns, zone: time.UTC}
	if command == "why" {
		err := why(t.Context(), options, out)
		return out.String(), err
	}
	c, err := newClient(options)
	if err != nil {
		return "", err
	}
	f, err := (&top{client: c, Options: options}).next(t.Context())
	if err == nil {
		f.draw(out)
	}
	return out.String(), err
}

var goldenCases = map[string][]Options{
	"why": {
		{}, {Name: "shop-web"}, {Name: "shop-web-1"}, {Name: "php-fpm.service"}, {Name: "mailer"}, {Name: "api"}, {Name: "backup"}, {Name: "migrate"},
		{Name: "fstrim"}, {Name: "db"}, {Name: "77a"}, {Name: "evil"}, {Name: "user.slice"}, {Name: "cart-7d9f8-x2x4z"},
		{Name: "shop"}, {Name: "cart"}, {Name: "nginx"}, {Name: "docker:nginx"}, {Name: "mialer"},
	},
	"top": {
		{Sort: "cpu"}, {Sort: "memory", Filter: "SHOP"}, {Sort: "name", Name: "service"}, {Name: "php-fpm"}, {Name: "session-7", Sort: "memory"},
		{Name: "mailer"}, {Name: "shop-wbe"},
	},
}

func TestOutputAt80Columns(t *testing.T) {
	url := listen(t, serveTestdata)
	for command, cases := range goldenCases {
		var all strings.Builder
		for _, options := range cases {
			options.URL = url
			text, err := printed(t, command, options, 80)
			if err != nil {
				text = "error: " + err.Error() + "\n"
			}
			fmt.Fprintf(&all, "$ %s\n%s\n", joined(" ", command, options.Name, flag("sort", options.Sort), flag("filter", options.Filter)), text)
		}
		golden.Match(t, "testdata/"+command+".txt", all.String())
	}
}

func flag(name, value string) string {
	if value == "" {
		return ""
	}
	return "--" + name + "=" + value
}

type failer interface{ Errorf(string, ...any) }

func expectHarmlessWithin(t failer, text string, columns int) {
	for line := range strings.SplitSeq(text, "\n") {
		if columnsOf(line) > columns || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("at %d columns: %q", columns, line)
		}
	}
}

func TestOutputFitsOtherWidths(t *testing.T) {
	url := listen(t, serveTestdata)
	for command, cases := range goldenCases {
		for _, options := range cases {
			for _, columns := range []int{30, 45, 60, 80, 132} {
				options.URL = url
				text, _ := printed(t, command, options, columns)
				expectHarmlessWithin(t, text, columns)
			}
		}
	}
}

func TestAnyNameFitsAndStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringN(0, 200, -1).Draw(t, "name")
		out := &screen{columns: rapid.IntRange(20, 120).Draw(t, "columns"), zone: time.UTC}
		drawWorkloads(out, []workload{{who: who{Name: name}, Troubles: []string{"down"}}})
		out.hang(strong, "  ", name)
		expectHarmlessWithin(t, out.String(), out.columns)
	})
}

func TestANameGivesWayLast(t *testing.T) {
	name := strings.Repeat("n", 60) + "-1"
	for columns, want := range map[int]string{80: name + " ", 60: "n…n"} {
		out := &screen{columns: columns}
		drawWorkloads(out, []workload{{who: who{Name: name}}})
		if titles := strings.Fields(out.lines[0]); !slices.Equal(titles, []string{"NAME", "CPU", "MEM", "TROUBLE"}) || !strings.Contains(out.lines[1], want) || !strings.Contains(out.lines[1], "-1 ") {
			t.Errorf("at %d columns:\n%s", columns, out)
		}
	}
}

func writeConfig(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "http.yml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachFailureIsOneLineWithItsCure(t *testing.T) {
	replying := func(status int, body string, header ...string) string {
		return listen(t, func(w http.ResponseWriter, _ *http.Request) {
			for pair := range slices.Chunk(header, 2) {
				w.Header().Set(pair[0], pair[1])
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	secure := httptest.NewTLSServer(http.HandlerFunc(serveTestdata))
	defer secure.Close()
	open, down := listen(t, serveTestdata), httptest.NewServer(nil)
	for _, c := range []struct {
		Options
		want string
	}{
		{Options{URL: replying(401, `{"message": "bad\ntoken"}`, "WWW-Authenticate", "Bearer")}, `(bad\ntoken): give a token`},
		{Options{URL: replying(401, "Unauthorized\n", "WWW-Authenticate", "Basic")}, "under basic_auth"},
		{Options{URL: replying(503, `{"message": "too early"}`)}, "(too early): try again"},
		{Options{URL: replying(200, "<html>")}, "check that --url is the exporter's"},
		{Options{URL: replying(200, "{}")}, "does not answer as an exporter does"},
		{Options{URL: replying(200, `{"time": "2026-12-30T03:00:00Z", "age_seconds": 300, "stale": true}`)}, "no step for 5 min"},
		{Options{URL: secure.URL}, "give ca_file"},
		{Options{URL: strings.Replace(secure.URL, "https", "http", 1)}, "write https://"},
		{Options{URL: strings.Replace(open, "http", "https", 1)}, "write http://"},
		{Options{URL: "ftp://"}, "--url must be like"},
		{Options{URL: open, ConfigFile: writeConfig(t, "basic_auth:\n\tusername: a\n")}, "line 2 has a tab"},
		{Options{URL: open, ConfigFile: writeConfig(t, "tokn: a\n")}, "field tokn not found"},
		{Options{URL: open, ConfigFile: writeConfig(t, "authorization: {credentials_file: none}")}, "check the files"},
		{Options{URL: strings.Replace(down.URL, "//", "//user:hunter2@", 1)}, "systemctl start"},
	} {
		down.Close()
		_, err := printed(t, "top", c.Options, 80)
		if line := fmt.Sprint(err); !strings.Contains(line, c.want) || strings.Contains(line, "\n") || strings.Contains(line, "hunter2") {
			t.Errorf("got %q, want one line with %q", line, c.want)
		}
	}
}

func TestTLSAndATokenComeFromTheConfigFile(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer secret" {
			serveTestdata(w, r)
		}
	}))
	defer server.Close()
	authority := writeConfig(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	// As an editor on Windows saves it.
	file := writeConfig(t, "\ufeffauthorization:\r\n  credentials: secret\r\ntls_config:\r\n  ca_file: "+authority+"\r\n")
	if _, err := printed(t, "why", Options{URL: server.URL, ConfigFile: file}, 80); err != nil {
		t.Error(err)
	}
}

func TestWhyTakesItsDocumentsFromOneStep(t *testing.T) {
	var states atomic.Int32
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/state" && states.Add(1) == 1 {
			fmt.Fprint(w, `{"time": "2026-12-30T07:11:45Z", "node": {"cgroup_v2": true}}`)
			return
		}
		serveTestdata(w, r)
	})
	if text, err := printed(t, "why", Options{URL: url, Name: "mailer"}, 80); !strings.Contains(text, "its state is restarting") {
		t.Error(text, err)
	}
}

func TestCompletionsLeaveOutWhatAShellWouldRun(t *testing.T) {
	names := Completions(Options{URL: listen(t, serveTestdata)})
	if !slices.Contains(names, "mailer.service") || len(names) != 12 || strings.Contains(strings.Join(names, " "), "$") {
		t.Errorf("got %q", names)
	}
}
