package lease

import (
	"fmt"

	"github.com/weirq/weir/client/weirtype"
)

// Fenced takes the result of a statement that checks a lease token, and returns
// [weirtype.ErrLeaseLost] if it changed no row.
func Fenced(action string, rows int64, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", action, err)
	case rows == 0:
		return weirtype.ErrLeaseLost
	}
	return nil
}
