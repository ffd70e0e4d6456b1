// Command spiral runs a council of AI departments on a git repository.
package main

import (
	"os"

	"spiral/cmd/internal/heap"
	"spiral/cmd/spiral/registry"
)

func main() {
	program := registry.New()
	program.ReserveMemory = heap.RaiseLimit
	os.Exit(program.Main())
}
