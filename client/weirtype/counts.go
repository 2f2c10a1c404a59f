package weirtype

// Counts is the number of rows in each status.
type Counts struct {
	Pending  int64 `json:"pending"`
	Deferred int64 `json:"deferred"`
	Leased   int64 `json:"leased"`
	Done     int64 `json:"done"`
	Failed   int64 `json:"failed"`
	Cold     int64 `json:"cold"`
}

// Backlog returns the number of rows that wait for a claim. It excludes cold rows.
func (c Counts) Backlog() int64 { return c.Pending + c.Deferred }

// Of returns the count of status, which must be one of [ListStatuses].
func (c Counts) Of(status string) int64 { return *c.getField(status) }

// Add adds rowCount to the count of status, which must be one of [ListStatuses].
func (c *Counts) Add(status string, rowCount int64) { *c.getField(status) += rowCount }

// Plus returns the sum of c and other.
func (c Counts) Plus(other Counts) Counts {
	for _, status := range ListStatuses() {
		c.Add(status, other.Of(status))
	}
	return c
}

func (c *Counts) getField(status string) *int64 {
	return map[string]*int64{
		StatusPending: &c.Pending, StatusDeferred: &c.Deferred, StatusLeased: &c.Leased,
		StatusDone: &c.Done, StatusFailed: &c.Failed, StatusCold: &c.Cold,
	}[status]
}
