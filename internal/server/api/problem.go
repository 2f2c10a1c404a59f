package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirq/weir/client/weirtype"
)

// InternalFailure is all that a caller is told about an internal error.
const InternalFailure = "the server could not do this now; its log has the cause"

var errShuttingDown = errors.New("the server is shutting down; retry the request")

// problem is a weirtype.Problem that implements huma.StatusError.
type problem weirtype.Problem

func newProblem(status int, detail string) *problem {
	return &problem{Status: status, Title: http.StatusText(status), Detail: detail}
}

func (p *problem) Error() string           { return p.Detail }
func (p *problem) GetStatus() int          { return p.Status }
func (*problem) ContentType(string) string { return weirtype.MediaProblem }

// convertError converts err to a response. It logs an internal error instead of sending its text.
func (a *routes) convertError(ctx context.Context, r route, err error) *problem {
	if errors.Is(context.Cause(ctx), weirtype.ErrUnauthenticated) {
		err = weirtype.ErrUnauthenticated
	}
	if described, ok := weirtype.NewProblem(err); ok {
		return (*problem)(&described)
	}
	switch {
	case errors.Is(err, errShuttingDown):
		return newProblem(http.StatusServiceUnavailable, err.Error())
	case ctx.Err() == nil:
		a.Logger.Error("a request failed", "route", r.id, "error", err)
	}
	return newProblem(http.StatusInternalServerError, InternalFailure)
}

// WriteProblem responds with an error in the API's format.
func WriteProblem(w http.ResponseWriter, status int, detail string) {
	writeProblem(w, newProblem(status, detail))
}

// WriteUnauthenticated responds to a request that has no live credential.
func WriteUnauthenticated(w http.ResponseWriter) {
	described, _ := weirtype.NewProblem(fmt.Errorf("%w; `weir token create` makes one, to send as `Authorization: Bearer`", weirtype.ErrUnauthenticated))
	writeProblem(w, (*problem)(&described))
}

func writeProblem(w http.ResponseWriter, problem *problem) {
	w.Header().Set("Content-Type", weirtype.MediaProblem)
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(problem.Status)
	_ = encodeLine(w, problem) // fails only if the caller has disconnected
}

// joinErrorDetails joins huma's list of errors into the problem's detail, and
// drops its copy of the request, which may be megabytes long.
func joinErrorDetails(_ huma.Context, _ string, response any) (any, error) {
	problem, ok := response.(*huma.ErrorModel)
	if !ok || len(problem.Errors) == 0 {
		return response, nil
	}
	var details []string
	for _, detail := range problem.Errors {
		details = append(details, detail.Location+": "+detail.Message)
	}
	return newProblem(problem.Status, fmt.Sprintf("%.1000s", strings.Join(details, "; "))), nil
}
