package holdmanifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// entryCounter counts entries by group, and checks their order and the limits.
type entryCounter struct {
	entries int64
	lastID  int64
	groups  map[weirtype.PlanGroup]int64
}

func (t *entryCounter) add(e Entry) error {
	if e.ID <= t.lastID {
		return errorf("row %d is repeated or out of order", e.ID)
	}
	if t.groups == nil {
		t.groups = map[weirtype.PlanGroup]int64{}
	}
	t.lastID = e.ID
	t.entries++
	t.groups[weirtype.PlanGroup{Query: e.Query, Kind: e.Kind, Status: e.Status}]++
	if t.entries > MaxEntries || len(t.groups) > MaxGroups {
		return errorf("a manifest has at most %d rows, in %d combinations of query, kind and status", MaxEntries, MaxGroups)
	}
	return nil
}

func (t *entryCounter) buildSummary(hash string, header weirtype.ManifestHeader, omitted weirtype.OmittedRows) weirtype.PlanSummary {
	s := weirtype.PlanSummary{Hash: hash, ManifestHeader: header, Entries: t.entries, Groups: make([]weirtype.PlanGroup, 0, len(t.groups)), OmittedRows: omitted}
	if s.Skipped == nil {
		s.Skipped = map[string]int64{}
	}
	for group, rows := range t.groups {
		group.Rows = rows
		s.Groups = append(s.Groups, group)
	}
	slices.SortFunc(s.Groups, func(a, b weirtype.PlanGroup) int {
		return cmp.Or(strings.Compare(a.Query, b.Query), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Status, b.Status))
	})
	return s
}
