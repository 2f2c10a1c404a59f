package resolver

import (
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
)

// classifyPush returns the outcome for a pushed tag that is missing or does not have
// the event's digest yet. Distribution sends its event before it updates the tag, and
// other providers replicate with a lag. ok is false in every other case.
func (a *attempt) classifyPush(cause error) (o anchorOutcome, ok bool) {
	pushRetryDelays := []time.Duration{100 * time.Millisecond, time.Second, 5 * time.Second}
	isMissing := cause != nil && provider.AsFailure(cause).Category == provider.NotFound
	isOutdated := cause == nil && a.state.PushDigest != "" && a.state.PushDigest != a.tagDigest
	if a.state.PushRetriesLeft == 0 || !isMissing && !isOutdated {
		return o, false
	}
	return anchorOutcome{outcome: weirtype.Released, delay: pushRetryDelays[len(pushRetryDelays)-int(a.state.PushRetriesLeft)], retriesPush: true}, true
}
