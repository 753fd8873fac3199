package config

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// A setting is one value that a flag, an environment variable or a key of the config file can give. The flag
// only collects text, so that all three go through the same parser and get the same errors.
type setting struct {
	flag *kingpin.FlagClause
	// env and key are empty where the Eru agent has no such thing.
	env, key string
	// texts has the flag's values, or its default.
	texts  []string
	isList bool
	// given says that the value is not the default.
	given bool
	// store parses one text into the config. A list grows by it.
	store func(string) error
}

// Set implements kingpin.Value.
func (s *setting) Set(text string) error {
	s.texts = append(s.texts, text)
	return nil
}

// String implements kingpin.Value.
func (s *setting) String() string { return strings.Join(s.texts, ",") }

// IsCumulative tells kingpin whether the flag may be repeated.
func (s *setting) IsCumulative() bool { return s.isList }

// from adds the Eru agent's variable and key to a setting.
func (s *setting) from(env, key string) *setting {
	s.env, s.key = env, key
	help := s.flag.Model().Help
	if env != "" {
		help += " ($" + env + ")"
	}
	s.flag.Help(help)
	return s
}

// An input is a setting's text, and the place that an error should point to.
type input struct{ origin, text string }

// resolve stores the value that counts: the flag's, the variable's, the file's, or else the default.
func (s *setting) resolve(getenv func(string) string, file *agentFile) error {
	var inputs []input
	for _, text := range s.texts {
		inputs = append(inputs, input{"--" + s.flag.Model().Name, text})
	}
	switch {
	case s.given:
	case s.env != "" && getenv(s.env) != "":
		inputs, s.given = []input{{s.env, getenv(s.env)}}, true
	case s.key != "" && file != nil:
		found, err := file.lookup(s.key, s.isList)
		if err != nil {
			return err
		}
		if len(found) > 0 {
			inputs, s.given = found, true
		}
	}
	for _, in := range inputs {
		if err := s.store(in.text); err != nil {
			return fmt.Errorf("%s: %.200q %w", in.origin, in.text, err)
		}
	}
	return nil
}

func (f *flagSet) add(flag *kingpin.FlagClause, s *setting) *setting {
	s.flag = flag
	flag.IsSetByUser(&s.given).SetValue(s)
	f.settings = append(f.settings, s)
	return s
}

// scalar makes flag a setting with one value.
func scalar[T any](f *flagSet, flag *kingpin.FlagClause, target *T, parse parser[T]) *setting {
	return f.add(flag, &setting{store: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}})
}

// list makes flag a setting that may be repeated.
func list[T any](f *flagSet, flag *kingpin.FlagClause, target *[]T, parse parser[[]T]) *setting {
	return f.add(flag, &setting{isList: true, store: func(text string) error {
		items, err := parse(text)
		*target = append(*target, items...)
		return err
	}})
}
