package weirtype

import (
	"errors"
	"fmt"
	"net/http"
)

// Problem is the body of every error response, as in RFC 9457.
type Problem struct {
	Type    string   `json:"type,omitempty" doc:"Set for the errors that a program may need to distinguish."`
	Title   string   `json:"title"`
	Status  int      `json:"status"`
	Detail  string   `json:"detail" doc:"What is wrong, for a person."`
	Refusal *Refusal `json:"refusal,omitempty" doc:"Why a manifest was rejected."`
}

// problemType maps a sentinel error to a Problem's Type and Status.
type problemType struct {
	sentinel error
	uri      string
	status   int
}

func listProblemTypes() []problemType {
	return []problemType{
		{ErrUnauthenticated, "urn:weir:unauthenticated", http.StatusUnauthorized},
		{ErrForbidden, "urn:weir:forbidden", http.StatusForbidden},
		{ErrLeaseLost, "urn:weir:lease-lost", http.StatusConflict},
		{ErrSourceResumed, "urn:weir:source-resumed", http.StatusConflict},
		{ErrNotPublished, "urn:weir:not-published", http.StatusConflict},
		{ErrUnknownSource, "urn:weir:unknown-source", http.StatusNotFound},
		{ErrUnknownManifest, "urn:weir:unknown-manifest", http.StatusNotFound},
		{ErrReportNotFound, "urn:weir:report-not-found", http.StatusNotFound},
		{ErrReportDamaged, "urn:weir:report-damaged", http.StatusGone},
		{ErrReportTooLarge, "urn:weir:report-too-large", http.StatusRequestEntityTooLarge},
		{ErrUnknownScanner, "urn:weir:unknown-scanner", http.StatusNotFound},
		{ErrSourcesRequired, "urn:weir:sources-required", http.StatusUnprocessableEntity},
	}
}

// NewProblem describes an error that the caller caused. For any other error, whose
// text must not reach the caller, ok is false.
func NewProblem(err error) (problem Problem, ok bool) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return Problem{Title: http.StatusText(http.StatusConflict), Status: http.StatusConflict, Detail: refusal.Error(), Refusal: refusal}, true
	}
	for _, t := range listProblemTypes() {
		if errors.Is(err, t.sentinel) {
			return Problem{Type: t.uri, Title: http.StatusText(t.status), Status: t.status, Detail: err.Error()}, true
		}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		const status = http.StatusRequestEntityTooLarge
		return Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf("the body is over the limit of %d bytes", tooLarge.Limit)}, true
	}
	if _, ok := errors.AsType[*InvalidError](err); ok {
		const status = http.StatusUnprocessableEntity
		return Problem{Title: http.StatusText(status), Status: status, Detail: err.Error()}, true
	}
	return Problem{}, false
}

// Err is the inverse of [NewProblem]. It returns a *Refusal or an *InvalidError.
func (p Problem) Err() error {
	if p.Refusal != nil {
		return p.Refusal
	}
	invalid := &InvalidError{Reason: p.Detail}
	for _, t := range listProblemTypes() {
		if p.Type == t.uri {
			invalid.Err = t.sentinel
		}
	}
	return invalid
}
