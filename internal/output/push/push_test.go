package push

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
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
