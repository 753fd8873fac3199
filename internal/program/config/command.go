package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/workloadexporter/workload_exporter/internal/output/web/token"
	"github.com/workloadexporter/workload_exporter/internal/program/client"
)

// Program is the binary's name.
const Program = "workload_exporter"

// The commands.
const (
	Serve = "serve"
	Check = "check"
	Token = "token"
	Why   = "why"
	Top   = "top"

	ChownState = "chown-state"
)

// A CommandLine says what the program is to do.
type CommandLine struct {
	// Command is one of the commands.
	Command string
	// AsService asks Check to take its settings from the running service. There are then no others.
	AsService bool
	// Client is for Why and Top, to which no other setting matters.
	Client client.Options

	flags    *flagSet
	lifetime string
}

// Parse reads the program's arguments. Asked for help, the version, the man page or completions, it prints
// them and exits.
func Parse(args []string) (*CommandLine, error) {
	line := newCommandLine()
	app := line.flags.app
	for _, arg := range args {
		// kingpin would say "unexpected false", and not of which flag.
		flag, _, hasValue := strings.Cut(arg, "=")
		name := strings.TrimPrefix(strings.TrimPrefix(flag, "--"), "no-")
		if clause := app.GetFlag(name); hasValue && name != flag && clause != nil && clause.Model().IsBoolFlag() {
			return nil, fmt.Errorf("%s takes no value: write --%s or --no-%s", flag, name, name)
		}
	}
	var err error
	if line.Command, err = app.Parse(args); err != nil {
		return nil, fmt.Errorf("%w; try --help", err)
	}
	if line.AsService && len(args) > 2 {
		return nil, errors.New("check --service uses the service's flags, and takes no others")
	}
	return line, nil
}

func newCommandLine() *CommandLine {
	app := kingpin.New(Program, "Tells Prometheus what every container, systemd unit and virtual machine on a Linux node uses.")
	app.UsageWriter(os.Stdout).HelpFlag.Short('h')
	// Application.Version would put all of these lines into the man page's title.
	app.Flag("version", "Show the version.").PreAction(func(*kingpin.ParseContext) error {
		fmt.Println(version.Print(Program))
		os.Exit(0)
		return nil
	}).Bool()
	line := &CommandLine{flags: addFlags(app)}
	app.Command(Serve, "Measure the workloads, and serve and push their metrics.").Default()
	app.Command(Check, "Say what can be measured with these flags, and how to cure what cannot. It opens no port and sends nothing.").
		Flag("service", "Check as the running "+Program+".service does, with its user, capabilities, mounts and flags. It needs root.").BoolVar(&line.AsService)
	app.Command(ChownState, "Give the folder of --state.file to nobody. This is for an init container, since the image has no chown.")
	app.Command(Token, "Print a bearer token for a scraper, signed with the secret in --web.jwt.key-file.").
		Flag("lifetime", "How long the token is good for, such as 720h. 0: until the key changes.").Default("0").StringVar(&line.lifetime)
	line.addClient(app.Command(Why, "Ask the running exporter why a workload died. Without a name: what is wrong on the node."),
		"A container, an app, a unit, a pod, or the start of an id.")
	top := app.Command(Top, "Ask the running exporter what each workload uses. On a terminal it redraws until Ctrl-C.")
	line.addClient(top, "A workload, or a cgroup in the rest of the node, whose processes to list. A word that fits several workloads lists those.")
	top.Flag("sort", "The order of the rows: "+strings.Join(client.SortKeys(), ", ")+".").Default(client.SortKeys()[0]).EnumVar(&line.Client.Sort, client.SortKeys()...)
	top.Flag("filter", "List only the rows that have this word in a name, state or trouble.").PlaceHolder("WORD").StringVar(&line.Client.Filter)
	return line
}

func (l *CommandLine) addClient(command *kingpin.CmdClause, nameHelp string) {
	command.Flag("url", "The exporter's address.").Default("http://localhost:9753").StringVar(&l.Client.URL)
	command.Flag("http.config.file", "A YAML file with the TLS settings, password or token, as for promtool.").PlaceHolder("FILE").StringVar(&l.Client.ConfigFile)
	command.Arg("name", nameHelp).HintAction(func() []string { return client.Completions(l.Client) }).StringVar(&l.Client.Name)
}

// Config adds the environment and the config file to the flags, and checks every value. Call it once.
// The files that Config.Web names are left to its Validate.
func (l *CommandLine) Config(system System) (*Config, error) {
	return l.flags.resolve(system)
}

// TokenRequest returns what the Token command needs. The other settings, right or wrong, do not matter to it.
func (l *CommandLine) TokenRequest() (token.Config, time.Duration, error) {
	tokens := l.flags.config.Web.Tokens
	if tokens.KeyFile == "" {
		return tokens, 0, errors.New("token needs --web.jwt.key-file")
	}
	lifetime, err := between(0, 100*365*day)(l.lifetime)
	if err != nil {
		return tokens, 0, fmt.Errorf("--lifetime: %q %w", l.lifetime, err)
	}
	return tokens, lifetime, nil
}
