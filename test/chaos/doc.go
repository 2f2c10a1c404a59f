// Package chaos runs a deployment under random faults and then checks Weir's
// guarantees. `make chaos` runs it; the tests have the build tag chaos.
//
//	generator ──► fake Hub ◄── 3 × weir serve ◄── HTTP proxy ◄── 3 scanners, webhooks, gate
//	   │                          │      └──► event receiver
//	   └─► weir commands ──► database proxy ◄── 3 scanners, gate
//	                              │
//	                          PostgreSQL ◄── observer, checker
//
// The checker does not rely on Weir's own accounting. It compares the generator's
// inputs, the scanners' journals, the received events, the stored report bytes, and
// the table changes that the triggers of observer.sql record.
//
// The seed fixes the order and parameters of the faults. Which operation a fault
// affects depends on timing, so a run is not exactly reproducible.
package chaos
