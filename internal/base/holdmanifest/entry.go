package holdmanifest

import (
	"strconv"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
)

const maxWordBytes = 200

func parseEntry(line string, action weirtype.PolicyAction) (e Entry, ok bool) {
	columns := strings.Count(getColumns(action), " ") + 1
	fields := strings.SplitN(line, " ", columns)
	if len(fields) != columns {
		return Entry{}, false
	}
	e.Kind, e.Status = fields[1], fields[2]
	if e.Kind != weirtype.KindAnchor && e.Kind != weirtype.KindDigest || e.Status != weirtype.StatusPending && e.Status != weirtype.StatusDeferred {
		return Entry{}, false
	}

	var err error
	if e.ID, err = strconv.ParseInt(fields[0], 10, 64); err != nil {
		return Entry{}, false
	}
	if e.UpdatedAt, err = time.Parse(time.RFC3339, fields[3]); err != nil {
		return Entry{}, false
	}
	if action == weirtype.ActionReactivate {
		if e.Event, err = strconv.ParseInt(fields[4], 10, 64); err != nil {
			return Entry{}, false
		}
	}
	e.Query, err = strconv.Unquote(fields[columns-1])
	return e, err == nil && ref.CheckQuery(e.Query) == nil
}

// isWord reports whether text is a short run of visible ASCII.
func isWord(text string) bool {
	return text != "" && len(text) <= maxWordBytes && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
