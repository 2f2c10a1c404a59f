package queue

import (
	"time"

	"github.com/weirq/weir/client/weirtype"
)

func checkBatch(size int) error {
	if size > weirtype.MaxBatch {
		return weirtype.Invalidf("a batch of %d is over the limit of %d", size, weirtype.MaxBatch)
	}
	return nil
}

func checkDuration(fieldName string, d time.Duration) error {
	if d <= 0 || d > weirtype.MaxLease {
		return weirtype.Invalidf("the %s is %s; it must be above zero and at most %s", fieldName, d, weirtype.MaxLease)
	}
	return nil
}
