package series

import (
	"fmt"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

func expectText(t *testing.T, family *dto.MetricFamily, want string) {
	t.Helper()
	var out strings.Builder
	if _, err := expfmt.MetricFamilyToText(&out, family); err != nil {
		t.Fatal(err)
	}
	if got := strings.SplitN(out.String(), "\n", 3)[2]; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAnyNumberOfLabelsComeInTheOrderOfTheirNames(t *testing.T) {
	var w Writer
	w.Begin(&Family{Name: "m", Type: dto.MetricType_GAUGE, Own: strings.Fields("j a h c i e g f")})
	w.Item = NewLabels([]string{"d", "b", "d"}, "3", "1", "second")
	w.Number(1, strings.Fields("9 0 7 2 8 4 6 5")...)
	w.Number(2, strings.Fields("x x x x x x x \x00")...)
	expectText(t, w.End(), `m{a="0",b="1",c="2",d="3",e="4",f="5",g="6",h="7",i="8",j="9"} 1
m{a="x",b="1",c="x",d="3",e="x",f="`+"\uFFFD00"+`",g="x",h="x",i="x",j="x"} 2
`)
}

func TestAFamilyInheritsNothingAndSparesReleasedSeries(t *testing.T) {
	var w Writer
	counter := func(value float64) {
		w.Begin(&Family{Name: "c", Type: dto.MetricType_COUNTER, Own: []string{"own"}})
		w.Item, w.Timestamp = NewLabels([]string{"item"}, "i"), 5
		w.Number(value, "o")
	}
	counter(1)
	released := &dto.MetricFamily{Name: new("c"), Help: new(""), Type: w.End().Type, Metric: w.End().GetMetric()}
	w.Release()
	counter(2)
	w.Begin(&Family{Name: "g", Type: dto.MetricType_GAUGE})
	w.Number(3)
	expectText(t, w.End(), "g 3\n")
	expectText(t, released, `c{item="i",own="o"} 1 5`+"\n")
}

func TestAMissingLabelValueNamesTheMetric(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); got != `m has the labels ["a" "b"], but got 1 values` {
			t.Errorf("got %s", got)
		}
	}()
	var w Writer
	w.Begin(&Family{Name: "m", Own: []string{"a", "b"}})
	w.Number(1, "a")
}
