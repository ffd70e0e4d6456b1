package testreport

import _ "embed"

// These values make test runners report every test, without a change to the command line.
const (
	// GoFlag belongs in GOFLAGS. Unlike -v and -json, it affects only go test.
	GoFlag = "-test.v=true"
	// PytestOptions is the value of PYTEST_ADDOPTS.
	PytestOptions = "-rfEp"
)

// NodePreload is a CommonJS module to pass to --require in NODE_OPTIONS. It makes jest, vitest, mocha and ava print a
// machine-readable report.
//
//go:embed preload.cjs
var NodePreload []byte
