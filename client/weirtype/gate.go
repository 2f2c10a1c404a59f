package weirtype

import (
	"slices"
	"time"
)

// The limits and defaults of a gate.
const (
	DefaultGateTimeout = 10 * time.Minute
	MaxGateTimeout     = 24 * time.Hour
	MaxGateReferences  = 100
	// GatePriority is the priority of the rows that a gate waits for.
	GatePriority = 99
)

// GateRequest names the images of a gate and its failure criteria.
type GateRequest struct {
	References []string `json:"references" doc:"1 to 100 tags, digests or external targets."`
	Source     string   `json:"source,omitempty" doc:"By default, the source that serves each reference's registry."`
	Scanners   []string `json:"scanners,omitempty" doc:"By default, every scanner. The inputs of a chained scanner are included."`
	FailOn     Severity `json:"fail_on,omitempty" doc:"The minimum severity of a finding that fails the gate. By default findings are not checked."`
	Fixable    bool     `json:"fixable,omitempty" doc:"Only findings with a fixed version fail the gate."`
	MaxAge     Seconds  `json:"max_age_seconds,omitempty" doc:"An older scan is repeated. By default, the rescan_interval."`
	Timeout    Seconds  `json:"timeout_seconds,omitempty" doc:"Counted from the gate's first request. 600 by default."`
}

// Validate returns an *InvalidError for a request that is invalid for any database.
func (r GateRequest) Validate() error {
	switch {
	case len(r.References) == 0 || len(r.References) > MaxGateReferences:
		return Invalidf("expected 1 to %d references, got %d", MaxGateReferences, len(r.References))
	case slices.Contains(r.Scanners, ""):
		return Invalidf("a scanner's name is empty")
	case r.Fixable && r.FailOn == "":
		return Invalidf("fixable needs a severity to fail on")
	case r.Timeout < 0 || r.Timeout > ToSeconds(MaxGateTimeout):
		return Invalidf("the timeout must be positive and at most %v, got %v seconds", MaxGateTimeout, r.Timeout)
	case r.MaxAge < 0:
		return Invalidf("the maximum age must be positive, got %v seconds", r.MaxAge)
	case r.FailOn != "":
		_, err := ParseSeverity(string(r.FailOn))
		return err
	}
	return nil
}

// GatePoll is one of the requests that start and poll a gate.
type GatePoll struct {
	GateRequest
	Resume string  `json:"resume,omitempty" doc:"From the previous response, if its result was waiting. Without it a new gate starts."`
	Wait   Seconds `json:"wait_seconds,omitempty" doc:"How long this request may wait for a final result, at most 60."`
}

// GateOutcome is the state of a gate or of one of its images.
type GateOutcome string

// The outcomes. Only a gate can time out, and only an image can be skipped.
const (
	GatePassed  GateOutcome = "passed"
	GateFailed  GateOutcome = "failed"
	GateWaiting GateOutcome = "waiting"
	GateTimeout GateOutcome = "timeout"
	GateSkipped GateOutcome = "skipped"
)

// The values of [GateImage.Reason] that are not gap reasons.
const (
	GateReasonFindings         = "findings"
	GateReasonNotIndexed       = "not_indexed"
	GateReasonNoFindingsReport = "no_findings_report"
)

// GateResult is the state of a gate.
type GateResult struct {
	Result GateOutcome `json:"result" enum:"passed,failed,timeout,waiting"`
	Images []GateImage `json:"images" nullable:"false"`
	// Findings are those that fail the gate, by descending severity.
	Findings []Finding `json:"findings" nullable:"false"`
	// Resume is set while Result is [GateWaiting].
	Resume string `json:"resume,omitempty"`
}

// GateImage is one platform image and scanner of a reference, or a reference whose images are unknown.
type GateImage struct {
	// Reference is in canonical form.
	Reference     string      `json:"reference"`
	Source        string      `json:"source"`
	Repository    string      `json:"repository"`
	Tag           string      `json:"tag"`
	ImagePlatform string      `json:"image_platform"`
	Digest        string      `json:"digest"`
	IndexDigest   string      `json:"index_digest"`
	Scanner       string      `json:"scanner"`
	ScannedAt     *time.Time  `json:"scanned_at"`
	Result        GateOutcome `json:"result" enum:"passed,failed,waiting,skipped"`
	// Reason is a [GapReason] or a GateReason constant. It is empty if the image passed.
	Reason string `json:"reason"`
	// Detail is for display; its wording may change.
	Detail string `json:"detail"`
}
