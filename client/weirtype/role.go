package weirtype

import "slices"

// Role is the set of operations that a credential may call.
type Role string

// The roles.
const (
	// RoleViewer reads everything but reports.
	RoleViewer Role = "viewer"
	// RoleAuditor is a viewer that also reads reports.
	RoleAuditor Role = "auditor"
	// RoleScanner claims and acknowledges. It runs next to untrusted images, so it reads nothing else.
	RoleScanner Role = "scanner"
	// RoleCI enqueues, runs the gate and syncs workloads.
	RoleCI Role = "ci"
	// RoleWebhook delivers a registry's notifications.
	RoleWebhook Role = "webhook"
	// RoleOperator may call every operation.
	RoleOperator Role = "operator"
)

// Roles returns every role.
func Roles() []Role {
	return []Role{RoleViewer, RoleAuditor, RoleScanner, RoleCI, RoleWebhook, RoleOperator}
}

// ParseRole returns the role with that name.
func ParseRole(name string) (Role, error) {
	if !slices.Contains(Roles(), Role(name)) {
		return "", Invalidf("there is no role %.100q; expected one of %v", name, Roles())
	}
	return Role(name), nil
}

// Covers reports whether r may call every operation that other may.
func (r Role) Covers(other Role) bool {
	return r == other || r == RoleOperator || (r == RoleAuditor && other == RoleViewer)
}
