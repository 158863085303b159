// Chaos runs busy chats against a Countersign binary while it breaks things, and then judges by what the
// tool server really received. The seed fixes the order of faults and decisions, not their timing.
// It needs Linux, and root to fill a disk (a tmpfs of its own). Everything stays on loopback.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

var (
	binary    = flag.String("countersign", "", "the Countersign binary")
	databases = flag.String("on", "sqlite,postgres", "the databases to run on")
	seed      = flag.Uint64("seed", 1, "the seed")
	faults    = flag.Int("faults", 500, "faults on each database, at least")
	writes    = flag.Int("writes", 5000, "approved writes on each database, at least")
	chats     = flag.Int("chats", 24, "concurrent chats")
	limit     = flag.Duration("limit", 20*time.Minute, "how long each database may take")
)

func main() {
	flag.Parse()
	rig.Timeout = 4 * time.Second
	for database := range strings.SplitSeq(*databases, ",") {
		if err := run(database); err != nil {
			log.Fatalf("%s, seed %d: %v", database, *seed, err)
		}
	}
}

func run(database string) (err error) {
	site, err := newInstallation(database == "postgres")
	defer func() { site.close(err != nil) }()
	if err != nil {
		return err
	}
	began := time.Now()
	if err := phase(site, database+", rolling restarts", true, func(*ledger) error { return site.roll(max(2, *faults/50)) }); err != nil {
		return err
	}
	made := map[string]int{}
	err = phase(site, database+", faults", false, func(l *ledger) error {
		dice := rand.New(rand.NewPCG(*seed, 0))
		for n := 0; n < *faults || l.approved.Load() < int64(*writes); n++ {
			if time.Since(began) > *limit {
				return fmt.Errorf("only %d faults and %d approved writes within %v", n, l.approved.Load(), *limit)
			}
			time.Sleep(time.Duration(50+dice.IntN(350)) * time.Millisecond)
			f := site.pick(dice, n)
			if made[f.name]++; l.failed() {
				return nil
			}
			if err := f.strike(site, dice); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
		return nil
	})
	total, parts := 0, []string{}
	for _, name := range slices.Sorted(maps.Keys(made)) {
		total, parts = total+made[name], append(parts, fmt.Sprintf("%s %d", name, made[name]))
	}
	fmt.Printf("%s: %d faults in %v: %s\n", database, total, time.Since(began).Round(time.Second), strings.Join(parts, ", "))
	return err
}

// phase keeps the chats busy while disturb runs, lets each finish its turn, and judges.
func phase(site *installation, name string, graceful bool, disturb func(*ledger) error) error {
	l, earlier := newLedger(), len(site.Witness.Hits(""))
	var working sync.WaitGroup
	for i := range *chats {
		working.Go((&person{site: site, ledger: l, dice: rand.New(rand.NewPCG(*seed, uint64(i+1)))}).work)
	}
	err := disturb(l)
	l.closing.Store(true)
	working.Wait()
	if err != nil {
		return errors.Join(err, l.verdict())
	}
	outcomes := l.judge(site, earlier)
	if graceful && outcomes["unknown"] > 0 {
		l.breach("%d outcomes are unknown after graceful restarts", outcomes["unknown"])
	}
	if _, err := site.Run("audit", "verify"); err != nil {
		l.breach("%v", err)
	}
	fmt.Fprintf(os.Stdout, "%s: %d turns, %d approved writes, by outcome %v; %d refusals as unavailable; longest turn %v; %d breaches\n",
		name, len(l.messages), l.approved.Load(), outcomes, l.toldUnavailable.Load(), l.longest.Round(100*time.Millisecond), len(l.breaches))
	return l.verdict()
}
