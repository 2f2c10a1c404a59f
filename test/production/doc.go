// Package production runs the weir binary under production conditions: a pooler, a newer
// PostgreSQL, a failover, a clock jump, an upgrade, a shared database, a restored backup,
// very large ids and a full disk. `make test-integration` runs it.
package production
