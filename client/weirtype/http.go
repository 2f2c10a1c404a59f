package weirtype

// APIPrefix starts the path of every route of the HTTP API.
const APIPrefix = "/api/v1"

// ClaimTokenHeader holds a claim's token in the requests for its report and its input.
const ClaimTokenHeader = "Weir-Claim-Token"

// The limits on a JSON request body.
const (
	MaxBodyBytes = 16 << 20
	// MaxBodyItems bounds the sum of the lengths of its lists.
	MaxBodyItems = 250_000
)

// The media types of responses.
const (
	MediaJSON      = "application/json"
	MediaJSONLines = "application/x-ndjson"
	MediaBinary    = "application/octet-stream"
	MediaText      = "text/plain"
	MediaProblem   = "application/problem+json"
)
