package push

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
)

func TestGraceBeginsWhenTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Hour)
		defer stop()
		graceful, cancel := WithGrace(ctx)
		defer cancel()
		began := time.Now()
		<-graceful.Done()
		if got := time.Since(began); got != time.Hour+2*time.Second {
			t.Errorf("ended after %v", got)
		}
	})
}

func TestOutageLogsItsTwoEnds(t *testing.T) {
	var lines strings.Builder
	outage := Outage{Logger: log.NewLogfmtLogger(&lines), Began: "down", Ended: "up"}
	for _, err := range []error{nil, errors.New("a"), errors.New("b"), nil, nil, errors.New("c")} {
		outage.Note(err)
	}
	if want := "level=warn msg=down err=a\nlevel=info msg=up\nlevel=warn msg=down err=c\n"; lines.String() != want {
		t.Errorf("logged %q, want %q", lines.String(), want)
	}
}
