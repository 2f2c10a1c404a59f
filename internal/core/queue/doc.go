// Package queue is the target queue: the anchors and digests in weir.target_queue, and the
// fenced leases under which they are processed.
//
// PostgreSQL is authoritative, and its clock decides every deadline. A Queue caches only hints,
// such as the cursor of its last claim.
//
//	          admit           claim              done
//	   ──────► pending ─────────────► leased ──────────► done ───┐
//	           ▲  ▲  ▲  release, or    │ │ │  failed, or         │ rescan,
//	           │  │  └─ first expiry ──┘ │ │  out of attempts    │ refresh
//	           │  │                      │ └───────────► failed ─┤
//	     hold, │  └──────────────────────┼───────────────────────┘
//	reactivate │                         │ retry, expiry, delayed release
//	           ▼                         ▼
//	          cold ◄───────────────► deferred ── claim, once due ──► leased
//
// A pending or deferred row has either an entry in weir.ready or one in
// weir.leases, never both; other rows have neither. A claim moves that entry and
// does not lock target_queue, so any code that changes a waiting row's status must delete
// its ready entry and check that it did. Every change of status appends to
// weir.moves in the same transaction.
//
// To avoid deadlocks, take locks in this order: a source's row; leases by
// id; target_queue rows by id; ready entries; contents by digest.
package queue
