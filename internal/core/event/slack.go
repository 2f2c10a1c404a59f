package event

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/queries"
)

const (
	minBurstGap = 10 * time.Second
	maxBurstAge = time.Hour
	// maxLineCount bounds the lines that a message has per event type.
	maxLineCount = 10
	maxLineRunes = 400
)

// burst is the events of one type and, for findings, of one advisory.
type burst struct {
	eventType weirtype.EventType
	// subjectCount counts distinct images or, for other types, events.
	subjectCount int64
	samples      []weirtype.EventData
}

// deliverBursts sends every burst that has ended in one message, which stays within
// Slack's rate limit of one message per second.
func (d *Deliverer) deliverBursts(ctx context.Context, name string, destination config.Destination) error {
	rows, err := d.queries.ListEndedBursts(ctx, queries.ListEndedBurstsParams{Destination: name, MinGap: minBurstGap, MaxAge: maxBurstAge, SampleCount: maxLineCount})
	if err != nil || len(rows) == 0 {
		return err
	}
	var eventIDs []int64
	bursts := make([]burst, len(rows))
	for index, row := range rows {
		eventIDs = append(eventIDs, row.EventIds...)
		bursts[index] = burst{eventType: weirtype.EventType(row.Type), subjectCount: row.SubjectCount}
		if err := json.Unmarshal(row.Samples, &bursts[index].samples); err != nil {
			return err
		}
	}
	return d.recordOutcome(ctx, name, eventIDs, d.sendSlack(ctx, destination, formatBursts(bursts)))
}

// sendSlack disables formatting, mentions and links, since text comes from scanners and registries.
func (d *Deliverer) sendSlack(ctx context.Context, destination config.Destination, text string) error {
	body, err := json.Marshal(struct {
		Text        string `json:"text"`
		Markdown    bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)})
	if err != nil {
		return err
	}
	return d.post(ctx, destination, body, http.Header{})
}

// formatBursts lists advisories first, the most severe at the top.
func formatBursts(bursts []burst) string {
	var lines []string
	addLine := func(line string) { lines = append(lines, fmt.Sprintf("%.*s", maxLineRunes, humanize.Safe(line))) }

	advisories := slices.DeleteFunc(slices.Clone(bursts), func(b burst) bool { return b.eventType != weirtype.EventFindingNew })
	slices.SortStableFunc(advisories, func(a, b burst) int {
		return cmp.Or(cmp.Compare(b.samples[0].Severity.Rank(), a.samples[0].Severity.Rank()), cmp.Compare(b.subjectCount, a.subjectCount))
	})
	for _, advisory := range advisories[:min(len(advisories), maxLineCount)] {
		addLine(formatAdvisory(advisory))
	}
	if omittedCount := len(advisories) - maxLineCount; omittedCount > 0 {
		addLine("… and " + humanize.Count(omittedCount, "more new advisory", "more new advisories") + "; `weir findings` lists them")
	}

	for _, b := range bursts {
		if b.eventType == weirtype.EventFindingNew {
			continue
		}
		for _, data := range b.samples {
			addLine(formatEvent(b.eventType, data))
		}
		if omittedCount := b.subjectCount - int64(len(b.samples)); omittedCount > 0 {
			addLine(fmt.Sprintf("… and %s more (%s)", humanize.Number(omittedCount), b.eventType))
		}
	}
	return strings.Join(lines, "\n")
}

func formatAdvisory(advisory burst) string {
	finding := advisory.samples[0]
	line := fmt.Sprintf("New %s finding %s in %s", finding.Severity, finding.ID, humanize.Count(advisory.subjectCount, "image", "images"))
	if finding.Package != "" {
		line += ": " + finding.Package + " " + finding.Version
	}
	if finding.FixedVersion != "" {
		line += ", fixed in " + finding.FixedVersion
	}
	if advisory.subjectCount > 1 {
		return line + " (such as " + formatImage(finding) + ")"
	}
	return line + " (" + formatImage(finding) + ")"
}

func formatEvent(eventType weirtype.EventType, data weirtype.EventData) string {
	switch eventType {
	case weirtype.EventScanFailed:
		return fmt.Sprintf("Scan failed: %s on %s, after %s", data.Scanner, formatImage(data), humanize.Count(data.Attempt, "attempt", "attempts"))
	case weirtype.EventSourceStalled:
		return fmt.Sprintf("Source %s is stalled: %s", data.Source, data.Reason)
	case weirtype.EventHoldApplied:
		return fmt.Sprintf("%s applied a manifest (%s) to %s of source %s: %s", data.Actor, data.Action, humanize.Count(data.Entries, "row", "rows"), data.Source, data.Reason)
	default:
		return fmt.Sprintf("Scan done: %s on %s", data.Scanner, formatImage(data))
	}
}

func formatImage(data weirtype.EventData) string {
	if len(data.Tags) == 0 {
		return data.Target
	}
	return strings.TrimSpace(data.Repository + ":" + data.Tags[0] + " " + data.ImagePlatform)
}
