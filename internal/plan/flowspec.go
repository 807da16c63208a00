package plan

// Reviews says how a run's reviews of the whole stand: Done for a pass,
// Blocked or NeedsHuman for none, and anything else for no verdict.
type Reviews struct {
	Plan       Status `json:"plan,omitempty"`
	Completion Status `json:"completion,omitempty"`
}
