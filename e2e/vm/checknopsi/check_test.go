//go:build guest && full

package checknopsi

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestCheckNamesTheCureForNoPSI(t *testing.T) {
	inguest.ExpectCheck(t, []string{harness.Binary(t), "check"}, 0, "PSI          off", "Cure: Boot with psi=1\n")
}
