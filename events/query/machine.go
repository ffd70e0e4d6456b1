package query

import "spiral/events/fault"

// Health is the outcome of one diagnostic check.
type Health string

// The outcomes. A Warning means that some features are unavailable on this machine, and a Problem that Spiral cannot run.
const (
	Healthy Health = "ok"
	Warning Health = "warning"
	Problem Health = "problem"
)

// Diagnosis is the result of one check of a machine or a project.
type Diagnosis struct {
	Check  string       `json:"check"`
	Health Health       `json:"health"`
	Detail string       `json:"detail"`
	Remedy fault.Remedy `json:"-"`
}

// RosterKey is one key on the roster.
type RosterKey struct {
	Name        string `json:"name"`
	Role        string `json:"standing"`
	Fingerprint string `json:"fingerprint"`
	// Login is the signer's account on the forge.
	Login string `json:"forge_user,omitempty"`
	// File is the path of the private key, which exists only if HasPrivateKey is set.
	File          string `json:"file"`
	HasPrivateKey bool   `json:"held"`
}
