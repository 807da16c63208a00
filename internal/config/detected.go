package config

import (
	"github.com/ralph/ralph/internal/detect"
	"github.com/ralph/ralph/internal/gate"
)

// DetectedGates returns the detected checks as gates.
func DetectedGates(found detect.Result) []gate.Gate {
	return checkGates(checkTables(found.Checks), found.Setup)
}

// checkTables returns detected checks as the [[check]] tables that would say the same.
func checkTables(checks []detect.Check) []Check {
	var tables []Check
	for _, c := range checks {
		tables = append(tables, Check{Name: c.Name, Run: c.Run})
	}
	return tables
}
