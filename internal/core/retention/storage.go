package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// RecordStorageSample records the current size, unless a sample is less than a day old.
func RecordStorageSample(ctx context.Context, db queries.DBTX) error {
	return queries.New(db).RecordStorageSample(ctx)
}

// GetStorage returns the size and growth. Its cost does not depend on the number of rows.
func GetStorage(ctx context.Context, db queries.DBTX) (weirtype.Storage, error) {
	period, err := GetPeriod(ctx, db)
	if err != nil {
		return weirtype.Storage{}, err
	}
	current, err := queries.New(db).GetStorage(ctx)
	if err != nil {
		return weirtype.Storage{}, fmt.Errorf("measure the database: %w", err)
	}
	samples, err := queries.New(db).ListStorageSamples(ctx)
	if err != nil {
		return weirtype.Storage{}, fmt.Errorf("read the storage samples: %w", err)
	}
	storage := weirtype.Storage{DatabaseBytes: current.DatabaseSize, RetentionSeconds: period.Seconds(), PruneHorizon: current.Horizon}
	if len(samples) == 0 {
		return storage, nil
	}
	oldest := samples[0]
	storage.ObjectStoreBytes = samples[len(samples)-1].ObjectStoreSize
	if dayCount := float64(current.MeasuredAt.Sub(oldest.SampledAt)) / float64(24*time.Hour); dayCount >= 1 {
		growth := storage.DatabaseBytes + storage.ObjectStoreBytes - oldest.DatabaseSize - oldest.ObjectStoreSize
		storage.GrowthBytesPerDay = new(int64(float64(growth) / dayCount))
	}
	return storage, nil
}
