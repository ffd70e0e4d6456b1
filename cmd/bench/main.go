// Bench measures Spiral and its baselines in one run, and prints a Markdown table. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"spiral/cmd/bench/defects"
)

// benchmark is a group of measurements that -only selects by name.
type benchmark struct {
	name string
	run  func(*bench, context.Context) error
}

var benchmarks = []benchmark{
	{"append", (*bench).benchmarkAppend},
	{"append64", (*bench).benchmarkConcurrentAppend},
	{"wakes", (*bench).benchmarkSmallStateWakes},
	{"wakes200", (*bench).benchmarkLargeStateWakes},
	{"verify", (*bench).benchmarkVerify},
	{"rebuild", (*bench).benchmarkRebuild},
	{"why", (*bench).benchmarkWhy},
	{"reads", (*bench).benchmarkReads},
	{"forks", (*bench).benchmarkForks},
	{"hook", (*bench).benchmarkHook},
	{"push", (*bench).benchmarkPush},
	{"watch", (*bench).benchmarkWatch},
	{"board", (*bench).benchmarkBoard},
	{"pages", (*bench).benchmarkOpenPages},
	{"film", (*bench).benchmarkFilm},
	{"export", (*bench).benchmarkExport},
	{"model", (*bench).benchmarkModelRun},
	{"gate", (*bench).benchmarkGateTime},
	{"commands", (*bench).benchmarkCommands},
	{"items", (*bench).benchmarkItems},
	{"reviews", (*bench).benchmarkReviews},
	{"temporal", (*bench).benchmarkTemporalWakes},
	{"workers", (*bench).benchmarkTemporalScaling},
}

type options struct {
	selectedNames                               []string
	historySizes                                []int64
	keepDir, profileFile, spiralPath, corpusDir string
	includeBaselines, shouldRefitWeights        bool
	// riskRepos is a comma-separated list of git repositories.
	riskRepos string
}

// bench is the state of one run of this program.
type bench struct {
	options
	*sandbox
	text *textSource
	rows []row
	// peakMemoryRow is the row of the command with the highest peak memory on the largest history.
	peakMemoryRow row
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if slices.Equal(os.Args[1:], []string{launcherArgument}) {
		return runLauncher(ctx)
	}
	b := new(bench)
	if b.options, err = parseOptions(); err != nil {
		return err
	}
	if b.riskRepos != "" {
		return defects.WriteReport(ctx, os.Stdout, strings.Split(b.riskRepos, ","), b.shouldRefitWeights)
	}
	if !isInstalled(b.spiralPath) {
		return fmt.Errorf("executable %s not found; `make bench` builds it", b.spiralPath)
	}
	if b.text, err = loadText(ctx); err != nil {
		return err
	}
	if b.sandbox, err = enterSandbox(b.keepDir); err != nil {
		return err
	}
	// Print the table even after a failure, with the rows measured so far.
	return errors.Join(b.runWithProfile(ctx), b.printTable(os.Stdout), os.RemoveAll(b.tempDir))
}

func parseOptions() (o options, err error) {
	var names []string
	for _, benchmark := range benchmarks {
		names = append(names, benchmark.name)
	}
	onlyFlag := flag.String("only", strings.Join(names, ","), "the `benchmarks` to run")
	sizes := flag.String("sizes", "1000,100000,1000000", "the event `counts` of the histories")
	flag.StringVar(&o.keepDir, "keep", "", "save the generated histories in `directory`, and reuse those that exist")
	flag.StringVar(&o.profileFile, "cpuprofile", "", "write a CPU profile of the benchmark process to `file`")
	flag.StringVar(&o.spiralPath, "spiral", "bin/spiral", "the `executable` to measure")
	flag.BoolVar(&o.includeBaselines, "peers", true, "also measure the baselines")
	flag.StringVar(&o.riskRepos, "risk", "", "only evaluate the risk score, on the git repositories in these `directories`")
	flag.BoolVar(&o.shouldRefitWeights, "refit", false, "with -risk, also print the weights fitted to those repositories")
	flag.Parse()
	o.selectedNames, o.corpusDir = strings.Split(*onlyFlag, ","), os.Getenv("SPIRAL_CORPUS")
	if flag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; select benchmarks with -only", flag.Arg(0))
	}
	for _, name := range o.selectedNames {
		if !slices.Contains(names, name) {
			return o, fmt.Errorf("unknown benchmark %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	o.historySizes, err = parseSizes(*sizes)
	return o, err
}

func parseSizes(list string) (sizes []int64, err error) {
	for text := range strings.SplitSeq(list, ",") {
		size, err := strconv.ParseInt(text, 10, 64)
		if err != nil || size < minHistorySize {
			return nil, fmt.Errorf("invalid -sizes value %q: expected an integer of at least %d", text, minHistorySize)
		}
		sizes = append(sizes, size)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes), nil
}

func (b *bench) runWithProfile(ctx context.Context) error {
	if b.profileFile == "" {
		return b.runBenchmarks(ctx)
	}
	file, err := os.Create(b.profileFile)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = b.runBenchmarks(ctx)
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

// runBenchmarks runs the selected benchmarks. It continues after a failure, so that a long run still produces results.
func (b *bench) runBenchmarks(ctx context.Context) (failures error) {
	for _, benchmark := range benchmarks {
		if !slices.Contains(b.selectedNames, benchmark.name) || ctx.Err() != nil {
			continue
		}
		if err := benchmark.run(b, ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", benchmark.name, err))
		}
	}
	if peakRow := b.peakMemoryRow; peakRow.peakMemory > 0 {
		b.addRow(row{label: "Highest peak memory of any command: " + peakRow.label, spiral: newSize(peakRow.peakMemory), target: target{limit: newSize(300e6)}})
	}
	return failures
}
