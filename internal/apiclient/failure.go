package apiclient

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

const maxProblemBytes = 64 << 10

// readError converts an error response to the error that the service returned.
func readError(resp *http.Response) error {
	status := resp.StatusCode
	var problem weirtype.Problem
	if json.NewDecoder(io.LimitReader(resp.Body, maxProblemBytes)).Decode(&problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("the reply is %d %s, and not from Weir's API; check the server's URL", status, http.StatusText(status))
	}
	switch {
	case status < http.StatusBadRequest:
		return fmt.Errorf("the server redirects (%d), and a token follows no redirect; check the server's URL", status)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return fmt.Errorf("the server failed (%d): %s", status, problem.Detail)
	default:
		return problem.Err()
	}
}
