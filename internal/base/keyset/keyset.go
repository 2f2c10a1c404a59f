// Package keyset reads lists in pages that are delimited by ids, so the cost of a page does
// not depend on its position and a slow reader holds no snapshot open.
package keyset

import (
	"cmp"
	"iter"
	"slices"

	"github.com/weirq/weir/client/weirtype"
)

const batchSize = 2000

// All yields every item by ascending id. listAfter returns up to limit items with an id above afterID.
func All[Item any](getID func(Item) int64, listAfter func(afterID int64, limit int32) ([]Item, error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for afterID := int64(0); ; {
			items, err := listAfter(afterID, batchSize)
			if err != nil {
				var zero Item
				yield(zero, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
				afterID = getID(item)
			}
			if len(items) < batchSize {
				return
			}
		}
	}
}

// ReadPage returns the requested page. list returns up to limit items that follow cursor in
// the list's order or, if backward, that precede it, nearest first. A cursor of 0 is the start.
func ReadPage[Item any](
	request weirtype.PageRequest, getID func(Item) int64, list func(cursor int64, backward bool, limit int32) ([]Item, error),
) (page weirtype.Page[Item], err error) {
	limit, backward := cmp.Or(request.Limit, weirtype.DefaultPageSize), request.Before != 0
	switch {
	case limit < 1 || limit > weirtype.MaxPageSize:
		return page, weirtype.Invalidf("limit must be between 1 and %d, got %d", weirtype.MaxPageSize, limit)
	case backward && request.After != 0:
		return page, weirtype.Invalidf("after and before cannot both be set")
	}
	items, err := list(cmp.Or(request.Before, request.After), backward, int32(limit)+1)
	if err != nil || len(items) == 0 {
		return weirtype.Page[Item]{Items: []Item{}}, err
	}
	hasNext, hasPrevious := len(items) > limit, request.After != 0
	page.Items = items[:min(limit, len(items))]
	if backward {
		slices.Reverse(page.Items)
		hasNext, hasPrevious = true, hasNext
	}
	if hasPrevious {
		page.Previous = getID(page.Items[0])
	}
	if hasNext {
		page.Next = getID(page.Items[len(page.Items)-1])
	}
	return page, nil
}
