//go:build !linux || race

package proc

func (f *LimitedFunction) setKernelLimits() error { return nil }
