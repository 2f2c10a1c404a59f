//go:build chaos

package chaos

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestMain(m *testing.M) {
	if address := os.Getenv(staleAckAddressEnv); address != "" {
		fmt.Fprintln(os.Stderr, runStaleAckScanner(address))
		os.Exit(1)
	}
	weirtest.Main(m)
}

func TestChaos_KeepsEveryGuarantee(t *testing.T) {
	t.Parallel()
	faultCount, seed := getIntEnv(t, "WEIR_CHAOS_FAULTS", "50"), uint64(getIntEnv(t, "WEIR_CHAOS_SEED", "1"))
	r := newRun(newDeployment(t), faultCount)
	r.startProcesses(seed)

	stopSampling := r.runPeriodically(sampleInterval, r.checkSample)
	stopLoad := r.startLoad()
	r.injectFaults(faultCount, seed)
	stopLoad()
	r.drainWork()
	stopSampling()

	r.checkRun()
	r.logSummary(seed)
}

func getIntEnv(t *testing.T, name, defaultValue string) int {
	t.Helper()
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), defaultValue))
	require.NoError(t, err, name)
	return value
}
