package humanize

import (
	"fmt"
	"time"

	gohumanize "github.com/dustin/go-humanize"

	"github.com/weirq/weir/client/weirtype"
)

// Bytes formats a size in binary units, such as "1.5 MiB".
func Bytes(byteCount int64) string { return gohumanize.IBytes(uint64(byteCount)) }

// DescribeStorage returns the size, growth and retention as one sentence.
func DescribeStorage(storage weirtype.Storage) string {
	size := Bytes(storage.DatabaseBytes) + " in PostgreSQL"
	if storage.ObjectStoreBytes > 0 {
		size += " and " + Bytes(storage.ObjectStoreBytes) + " in S3"
	}
	growth := "growth is measured after one day"
	if rate := storage.GrowthBytesPerDay; rate != nil && *rate < 0 {
		growth = "shrinking by " + Bytes(-*rate) + " a day"
	} else if rate != nil {
		growth = "growing by " + Bytes(*rate) + " a day"
	}
	retention := "off"
	if period := time.Duration(storage.RetentionSeconds * float64(time.Second)); period%(24*time.Hour) != 0 {
		retention = period.String()
	} else if period > 0 {
		retention = Count(int64(period/(24*time.Hour)), "day", "days")
	}
	return fmt.Sprintf("%s; %s; retention is %s", size, growth, retention)
}
