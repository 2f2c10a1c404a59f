package web

import (
	"errors"
	"io"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

// maxGroups bounds the table of a review.
const maxGroups = 1000

// reviewForm is the state of a review. Every button of the page submits all of it.
type reviewForm struct {
	// Reverses is the hash of the hold to reactivate, optionally limited to Query. If it is empty, Source is held.
	Source, Reverses, Query string
	Reason                  string
	// Paused is "yes" if this review paused Source.
	Paused string
}

func parseReviewForm(r *http.Request) reviewForm {
	return reviewForm{
		Source: r.FormValue("source"), Reverses: r.FormValue("reverses"), Query: r.FormValue("query"),
		Reason: r.FormValue("reason"), Paused: r.FormValue("paused"),
	}
}

func (f reviewForm) buildLink() string {
	return buildLink("/holds/review", "source", f.Source, "reverses", f.Reverses, "query", f.Query, "reason", f.Reason, "paused", f.Paused)
}

func (f reviewForm) toPlanRequest() weirtype.PlanRequest {
	if f.Reverses != "" {
		return weirtype.PlanRequest{Reactivate: f.Reverses, Query: f.Query}
	}
	return weirtype.PlanRequest{Source: f.Source, Query: f.Query}
}

func (d *dashboard) showReview(w http.ResponseWriter, r *http.Request) error {
	plan, err := d.service.Plan(r.Context(), io.Discard, parseReviewForm(r).toPlanRequest())
	if err != nil {
		return err
	}
	return d.renderReview(w, r, http.StatusOK, plan, nil)
}

// updateReview pauses the source or changes the query, and redirects to the new plan.
func (d *dashboard) updateReview(w http.ResponseWriter, r *http.Request) error {
	form := parseReviewForm(r)
	if r.Form.Has("only") {
		form.Query = r.FormValue("only")
	}
	if r.Form.Has("pause") {
		before, err := d.service.GetSourceState(r.Context(), form.Source)
		if err != nil {
			return err
		}
		if _, err := d.service.PauseSource(r.Context(), form.Source); err != nil {
			return err
		}
		if !before.Paused {
			form.Paused = "yes"
		}
	}
	http.Redirect(w, r, form.buildLink(), http.StatusSeeOther)
	return nil
}

// applyReview plans again and streams the manifest to Apply with the reviewed hash. The
// same rows give the same hash and any others are rejected, so no node stores a manifest.
func (d *dashboard) applyReview(w http.ResponseWriter, r *http.Request) error {
	ctx, form, hash := r.Context(), parseReviewForm(r), r.FormValue("hash")
	if applied, err := d.service.GetPolicyDetail(ctx, hash); err == nil {
		http.Redirect(w, r, buildLink("/holds", weirtype.Duplicate, applied.Hash), http.StatusSeeOther)
		return nil
	} else if !isInvalid(err) {
		return err
	}

	var plan weirtype.PlanSummary
	manifest, manifestWriter := io.Pipe()
	go func() {
		var err error
		plan, err = d.service.Plan(ctx, manifestWriter, form.toPlanRequest())
		manifestWriter.CloseWithError(err)
	}()
	outcome, applyErr := d.service.Apply(ctx, manifest, weirtype.ApplyOptions{Hash: hash, Reason: form.Reason})
	// A refusal is shown with the plan, so Plan must finish even if Apply stopped reading.
	if _, err := io.Copy(io.Discard, manifest); err != nil {
		return err
	}
	if applyErr == nil {
		http.Redirect(w, r, buildLink("/holds", outcome.Result, outcome.Hash), http.StatusSeeOther)
		return nil
	}

	problem, isCallerError := weirtype.NewProblem(applyErr)
	if !isCallerError {
		return applyErr
	}
	refusal, isRefusal := errors.AsType[*weirtype.Refusal](applyErr)
	if !isRefusal {
		refusal = &weirtype.Refusal{Message: problem.Detail}
	} else if refusal.Cause == weirtype.WrongHash {
		refusal.Message = "the rows or the policy have changed since your review; this is the current plan, so review it again"
	}
	return d.renderReview(w, r, problem.Status, plan, refusal)
}

// renderReview renders a page that does not refresh, since it shows what will be applied.
func (d *dashboard) renderReview(w http.ResponseWriter, r *http.Request, status int, plan weirtype.PlanSummary, refusal *weirtype.Refusal) error {
	source, err := d.service.GetSourceState(r.Context(), plan.Source)
	if err != nil {
		return err
	}
	form := parseReviewForm(r)
	form.Source = plan.Source
	title := "Review a hold"
	if form.Reverses != "" {
		title = "Review a reactivation"
	}
	hiddenCount := max(0, len(plan.Groups)-maxGroups)
	plan.Groups = plan.Groups[:len(plan.Groups)-hiddenCount]
	return d.render(w, r, page{template: "review", status: status, Title: title, Section: "/holds", Location: form.buildLink(), Data: struct {
		Form        reviewForm
		Plan        weirtype.PlanSummary
		HiddenCount int
		Source      weirtype.SourceState
		Refusal     *weirtype.Refusal
	}{form, plan, hiddenCount, source, refusal}})
}
