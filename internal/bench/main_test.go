//go:build linux

package bench

import (
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/larder-cache/larder/internal/cli"
	"github.com/larder-cache/larder/internal/testenv"
)

// asLarder, in the environment, makes this binary the larder command.
const asLarder = "LARDER_BENCH_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(asLarder) != "" {
		os.Exit(profiled(cli.Main))
	}
	status := testenv.Main(m)
	if len(results) > 0 {
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nCASE\tLARDER\tPEER\tRATIO\tRANGE OF ROUNDS")
		for _, row := range results {
			fmt.Fprintln(table, row)
		}
		_ = table.Flush()
	}
	os.Exit(status)
}

// profiled leaves a CPU profile of each service in the folder that LARDER_BENCH_PROFILES names.
func profiled(main func() int) int {
	if dir := os.Getenv("LARDER_BENCH_PROFILES"); dir != "" {
		f, err := os.CreateTemp(dir, "*.pprof")
		if err == nil {
			err = pprof.StartCPUProfile(f)
		}
		if err != nil {
			panic(err)
		}
		defer pprof.StopCPUProfile()
	}
	return main()
}

// results are the rows of the table that ends a run.
var results []string

// compare measures both sides so many times, in turns and swapping which goes first, and reports their medians.
func compare(b *testing.B, unit string, rounds int, ours, peer func() float64) {
	b.Helper()
	var us, them []float64
	for round := range rounds {
		if round%2 == 0 {
			us, them = append(us, ours()), append(them, peer())
		} else {
			them, us = append(them, peer()), append(us, ours())
		}
	}
	report(b, unit, us, them)
}

// report adds a row to the table. With no peer, them is nil.
func report(b *testing.B, unit string, us, them []float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(us), unit)
	row := fmt.Sprintf("%s\t%.1f %s\t", strings.TrimPrefix(b.Name(), "Benchmark"), median(us), unit)
	if them == nil {
		results = append(results, row+"\t\t")
		return
	}
	ratios := make([]float64, len(us))
	for i := range us {
		ratios[i] = us[i] / them[i]
	}
	results = append(results, row+fmt.Sprintf("%.1f %s\t%.2f\t%.2f to %.2f",
		median(them), unit, median(us)/median(them), slices.Min(ratios), slices.Max(ratios)))
}

// once runs a case, which does its own rounds, a single time whatever -benchtime says.
func once(b *testing.B, name string, f func(b *testing.B)) {
	ran := false
	b.Run(name, func(b *testing.B) {
		if !ran {
			ran = true
			f(b)
		}
	})
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// milliseconds times f.
func milliseconds(f func()) float64 {
	began := time.Now()
	f()
	return time.Since(began).Seconds() * 1000
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
