// Package onforge tests work items on the simulated forges. It is separate from package items, whose tests link no SDK.
package onforge
