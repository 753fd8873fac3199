package push

import (
	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
)

// An Outage logs one line when something begins to fail and one when it works again, however long that takes.
type Outage struct {
	Logger       log.Logger
	Began, Ended string

	open bool
}

// Note takes the result of one attempt.
func (o *Outage) Note(err error) {
	switch {
	case err != nil && !o.open:
		level.Warn(o.Logger).Log("msg", o.Began, "err", err)
	case err == nil && o.open:
		level.Info(o.Logger).Log("msg", o.Ended)
	}
	o.open = err != nil
}
