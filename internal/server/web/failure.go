package web

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

// requestError is a fault in an HTTP request that never reached the service.
type requestError struct {
	status  int
	message string
}

func (e *requestError) Error() string { return e.message }

func newRequestError(status int, format string, args ...any) error {
	return &requestError{status: status, message: fmt.Sprintf(format, args...)}
}

func showNotFound(http.ResponseWriter, *http.Request) error {
	return newRequestError(http.StatusNotFound, "there is no page at this URL")
}

// showError shows an error that the caller caused. It logs any other, and shows a fixed message.
func (d *dashboard) showError(w http.ResponseWriter, r *http.Request, err error) {
	problem, isCallerError := weirtype.NewProblem(err)
	if e, ok := errors.AsType[*requestError](err); ok {
		problem = weirtype.Problem{Status: e.status, Detail: e.message}
	} else if !isCallerError {
		d.logError(r, err)
		problem = weirtype.Problem{Status: http.StatusInternalServerError, Detail: "the request failed; the server's log has the cause"}
	}
	if err := d.render(w, r, page{template: "failure", status: problem.Status, Title: http.StatusText(problem.Status), Data: problem.Detail}); err != nil {
		http.Error(w, problem.Detail, problem.Status)
	}
}

// abortResponse aborts the connection, so that the browser does not save a partial download as complete.
func (d *dashboard) abortResponse(r *http.Request, err error) {
	d.logError(r, err)
	panic(http.ErrAbortHandler)
}

func (d *dashboard) logError(r *http.Request, err error) {
	if r.Context().Err() == nil {
		d.logger.Error("a page failed", "route", r.Pattern, "error", err)
	}
}

func isInvalid(err error) bool {
	_, ok := errors.AsType[*weirtype.InvalidError](err)
	return ok
}
