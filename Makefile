# Everything here needs only Go and git. The demo's film also wants ffmpeg and espeak-ng, and is stills without them.

SPIRAL := bin/spiral
DEMO := demo

# One setting for every target, so that they share the build cache.
export CGO_ENABLED ?= 0
# The large SDKs only make network calls, so optimizing them costs build time and gains nothing.
LARGE_SDKS := github.com/anthropics github.com/openai github.com/chromedp github.com/google/go-github gitlab.com gitea.dev go.temporal.io google.golang.org/genai
export GOFLAGS += -gcflags=all=-dwarf=false $(foreach sdk,$(LARGE_SDKS),'-gcflags=$(sdk)/...=-N -l -dwarf=false')

.PHONY: build test demo bench lint cross dist crash fuzz prices

build:
	go build -ldflags='-s -w' -o $(SPIRAL) ./cmd/spiral

test:
	go test -vet=off -timeout 30m $(TEST) ./...
	go test -C cmd/bench -vet=off $(TEST) ./...

# The demo keeps its keys beside it, so it leaves nothing in your home directory.
demo: export SPIRAL_HOME := $(CURDIR)/$(DEMO)/home
demo:
	@test -e $(SPIRAL) || echo "Building $(SPIRAL). A first build takes about 4 minutes on two cores."
	@$(MAKE) --no-print-directory build
	rm -rf $(DEMO)
	$(SPIRAL) init $(DEMO)/film --script examples/the-night-ferry.fountain --brief examples/brief.md
	$(SPIRAL) -C $(DEMO)/film run --take-guesses
	$(SPIRAL) -C $(DEMO)/film log --why shots/stern/04.md
	$(SPIRAL) -C $(DEMO)/film export cut
	$(SPIRAL) -C $(DEMO)/film verify
	@echo
	@echo "To steer this film, first: export SPIRAL_HOME=$(SPIRAL_HOME)"
	@echo "Open $$(ls -d $(DEMO)/film/exports/cut* | head -n 1)"

# The benchmark is a separate module, which keeps its peers' dependencies out of go.mod.
bench: build
	go build -C cmd/bench -o ../../bin/bench .
	bin/bench $(BENCH)

lint:
	go vet ./...
	golangci-lint run ./...
	cd cmd/bench && go vet ./... && golangci-lint run ./...

# Only whether it compiles is asked, which needs no optimising.
CROSS ?= ./...
cross:
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' $(CROSS)
	GOOS=windows GOARCH=amd64 go build -gcflags='all=-N -l -dwarf=false' $(CROSS)

PLATFORMS ?= linux/amd64 windows/amd64 darwin/arm64 linux/arm64
dist:
	rm -rf dist
	go run ./cmd/dist $(PLATFORMS)

# The crash tests under the race detector, which needs a C compiler. CRASH='-points 0 -kills 1000' runs them in full.
# Optimising SQLite would take longer than the short run.
CRASH ?= -kills 3
crash:
	CGO_ENABLED=1 go test -race '-gcflags=modernc.org/...=-N -l -dwarf=false' -vet=off -timeout 0 ./cmd/crash $(CRASH)

FUZZTIME ?= 30s
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -vet=off -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "./$${file%/*}" || exit; \
	done

# Regenerates the price table from pydantic/genai-prices. PRICES='-catalog FILE -date YYYY-MM-DD' uses a saved copy of its data.json.
prices:
	go run ./gateway/providers/prices/generate -output gateway/providers/prices/prices.csv $(PRICES)
	go test -vet=off ./gateway/providers/prices/...
