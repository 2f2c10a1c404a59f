package queries

// ListHotStatements returns the statements that are worth preparing. Each runs often, and has one
// plan at any size: it calls a function, inserts a row, or reads a table that stays tiny.
func ListHotStatements() []string {
	return []string{
		admit, enqueue, claim, settle, acquireContents, expireLeases, grantRequests, listBudgets,
		getListingState, admitAnchorDigests, recordTags, endUnlistedTags, recordListing, settleListing,
	}
}
