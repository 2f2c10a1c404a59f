// Package discovery finds repositories. It owns each source's rotation, passes
// and retry backlog, and a [Crawler] runs them.
//
// Every write first renews the work's lease in the same transaction, which also
// checks that the source runs and that the query and its policy are still configured.
// Only the category and HTTP status of a failure are logged or stored.
//
// PostgreSQL is authoritative. A job only delivers a lease, and work whose lease
// expires is dispatched again regardless of its job's state.
//
// A source runs one pass at a time:
//
//	due ──► dispatched ──► running ──► completed, with or without retries:
//	 ▲          │            │  │        incomplete flag cleared, cursor advanced
//	 ├──────────┴────────────┘  │
//	 │   expired or stopped     └────► failed: flag and cursor unchanged
//	 └──────────── after a backoff ──────┘
//
// A page that a pass cannot fetch becomes retry work:
//
//	held ◄──► pending ──► leased ──► deleted, once its last page is admitted
//	             ▲          │
//	             └──────────┘ failed (after a backoff), expired or stopped
//
// Locks are taken in this order: the source's row, its rotation, retry rows,
// target_queue, then passes, requests and query states.
package discovery
