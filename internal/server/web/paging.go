package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

const (
	pageSize = 50
	// maxCursorBytes bounds the earlier cursors in a URL, since proxies limit a request line to 8 KiB.
	maxCursorBytes = 4 << 10
)

// paged is one page of a list. A link is empty if there is no such page.
type paged[T any] struct {
	Rows                  []T
	Position              string
	First, Previous, Next string
}

// slicePage returns the page that r requests of a list in memory.
func slicePage[T any](r *http.Request, all []T) paged[T] {
	number, _ := strconv.Atoi(r.FormValue("page"))
	last := (len(all)-1)/pageSize + 1
	number = max(1, min(number, last))
	from, to := (number-1)*pageSize, min(number*pageSize, len(all))

	p := paged[T]{Rows: all[from:to]}
	p.Position = fmt.Sprintf("%s–%s of %s", humanize.Number(from+1), humanize.Number(to), humanize.Number(len(all)))
	if number > 1 {
		p.Previous = setParameter(r, "page", strconv.Itoa(number-1))
	}
	if number < last {
		p.Next = setParameter(r, "page", strconv.Itoa(number+1))
	}
	return p
}

// readPage returns the page that r requests of a list that can be read in both directions.
func readPage[T any](r *http.Request, read func(weirtype.PageRequest) (weirtype.Page[T], error)) (p paged[T], err error) {
	// A negative cursor selects the page before that id.
	cursor, err := parseID(r.FormValue("cursor"))
	if err != nil {
		return p, err
	}
	result, err := read(weirtype.PageRequest{After: max(cursor, 0), Before: max(-cursor, 0), Limit: pageSize})
	p.Rows = result.Items
	if result.Previous != 0 {
		p.Previous = setParameter(r, "cursor", strconv.FormatInt(-result.Previous, 10))
	}
	if result.Next != 0 {
		p.Next = setParameter(r, "cursor", strconv.FormatInt(result.Next, 10))
	}
	if p.Previous != "" || cursor != 0 && len(p.Rows) == 0 {
		p.First = setParameter(r, "cursor")
	}
	return p, err
}

// readForwardPage is readCursorPage for a list whose rows have cursors. read returns up to limit rows.
func readForwardPage[T any](r *http.Request, getCursor func(T) string, read func(after string, limit int) ([]T, error)) (paged[T], error) {
	return readCursorPage(r, func(after string) ([]T, string, error) {
		rows, err := read(after, pageSize+1)
		if len(rows) <= pageSize {
			return rows, "", err
		}
		return rows[:pageSize], getCursor(rows[pageSize-1]), err
	})
}

// readCursorPage returns the page that r requests of a list that can only be read
// forward. after is empty for the first page, and next for the last. The URL parameter
// "after" repeats: its last value is this page's cursor, and the others are those of
// the pages before it.
func readCursorPage[T any](r *http.Request, read func(after string) (rows []T, next string, err error)) (paged[T], error) {
	cursors := r.URL.Query()["after"]
	if len(cursors) == 0 {
		cursors = []string{""}
	}
	last := len(cursors) - 1
	rows, next, err := read(cursors[last])
	p := paged[T]{Rows: rows}
	if cursors[last] != "" {
		p.First = setParameter(r, "after")
	}
	if last > 0 {
		p.Previous = setParameter(r, "after", cursors[:last]...)
	}
	if next != "" {
		for len(url.Values{"after": cursors}.Encode()) > maxCursorBytes {
			cursors = cursors[1:]
		}
		p.Next = setParameter(r, "after", append(slices.Clip(cursors), next)...)
	}
	return p, err
}

// parseID returns 0 for empty text.
func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil && text != "" {
		return 0, weirtype.Invalidf("the page cursor must be an integer, got %.40q", text)
	}
	return id, nil
}
