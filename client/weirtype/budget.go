package weirtype

import "time"

// Budget is one provider's current budget.
type Budget struct {
	Host string `json:"host"`
	// Configured is the requests_per_minute that the last request was granted under.
	Configured int `json:"configured_per_minute"`
	// PerMinute is the effective limit: Configured, or the provider's lower limit.
	PerMinute int `json:"per_minute"`
	// Used estimates the requests of the last minute.
	Used int `json:"used_last_minute"`
	// CooldownUntil is nil when there is no cooldown.
	CooldownUntil *time.Time `json:"cooldown_until"`
	// RestingCredentials is the number of credentials in cooldown.
	RestingCredentials int `json:"resting_credentials"`
}
