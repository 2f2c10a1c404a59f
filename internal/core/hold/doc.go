// Package hold puts stale backlog on cold hold and reactivates it, in two steps: a plan
// writes a manifest and changes nothing, and an apply moves exactly the manifest's rows,
// all or none, with an audit event for each.
//
// An apply is a row of weir.policy_requests, which is authoritative. A node runs it as a
// policy_apply job; any other process runs it itself.
//
//	staging ──► queued ──► running ──► applied, duplicate or refused
//	   │           │          │
//	   └───────────┴──────────┴──────► interrupted
//
// The caller stages the manifest in short statements, so no transaction waits for input.
// The rows move in one transaction under the per-source lock, which commits only if it
// also ends the request. Any process may therefore interrupt a request at any time, and
// does so once its lease has expired. The four states on the right are final: running the
// request again does nothing.
package hold
