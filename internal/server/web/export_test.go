package web

import (
	"maps"
	"slices"
)

// ListRoutes returns the patterns that the dashboard serves.
func ListRoutes() []string { return slices.Collect(maps.Keys(new(dashboard).listRoutes())) }
