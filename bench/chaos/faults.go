package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/countersign-dev/countersign/bench/rig"
)

const diskSize = "2g"

type fault struct {
	name   string
	weight int
	strike func(*installation, *rand.Rand) error
}

// pick returns fault number n: each kind in turn at first, so that a short run meets them all.
func (site *installation) pick(dice *rand.Rand, n int) fault {
	kinds := []fault{
		{"kill", 30, (*installation).kill},
		{"freeze", 10, func(s *installation, d *rand.Rand) error { return s.freeze(d, pause(d, 600)) }},
		{"cut model", 15, func(s *installation, _ *rand.Rand) error { s.Model.CloseClientConnections(); return nil }},
		{"cut tools", 20, func(s *installation, _ *rand.Rand) error { s.Witness.CloseClientConnections(); return nil }},
		{"cut browsers", 15, func(s *installation, _ *rand.Rand) error { s.cuts.Add(1); return nil }},
		{"stall readers", 6, func(s *installation, _ *rand.Rand) error { s.stalls.Add(3); return nil }},
	}
	if site.mounted {
		kinds = append(kinds, fault{"fill disk", 4, (*installation).fillDisk})
	}
	if site.postgres != nil {
		kinds = append(kinds,
			fault{"restart database", 2, func(s *installation, _ *rand.Rand) error { return s.restartDatabase() }},
			fault{"freeze past lease", 2, func(s *installation, d *rand.Rand) error { return s.freeze(d, 10*time.Second) }})
	}
	if n < len(kinds) {
		return kinds[n]
	}
	var weighted []fault
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]fault{kind}, kind.weight)...)
	}
	return weighted[dice.IntN(len(weighted))]
}

func pause(dice *rand.Rand, mostMS int) time.Duration {
	return time.Duration(dice.IntN(mostMS)) * time.Millisecond
}

func (site *installation) node(dice *rand.Rand) *rig.Process {
	return site.nodes[dice.IntN(len(site.nodes))]
}

func (site *installation) kill(dice *rand.Rand) error {
	node := site.node(dice)
	node.Kill()
	time.Sleep(pause(dice, 100))
	return node.Start()
}

func (site *installation) freeze(dice *rand.Rand, span time.Duration) error {
	node := site.node(dice)
	node.Signal(syscall.SIGSTOP)
	time.Sleep(span)
	node.Signal(syscall.SIGCONT)
	return nil
}

func (site *installation) restartDatabase() error {
	_ = site.postgres.Stop() // a full disk may have stopped it already
	return site.postgres.Start()
}

// fillDisk shrinks the disk to what is on it, for a moment.
func (site *installation) fillDisk(dice *rand.Rand) error {
	resize := func(size string) error { return syscall.Mount("", site.disk, "", syscall.MS_REMOUNT, "size="+size) }
	err := errors.New("not tried")
	for tries := 0; err != nil && tries < 100; tries++ { // the disk may grow between the two calls
		var disk syscall.Statfs_t
		if err = syscall.Statfs(site.disk, &disk); err == nil {
			err = resize(fmt.Sprint(int64(disk.Blocks-disk.Bfree) * disk.Bsize))
		}
	}
	time.Sleep(700*time.Millisecond + pause(dice, 800))
	if err = errors.Join(err, resize(diskSize)); err == nil && site.postgres != nil {
		err = site.restartDatabase() // PostgreSQL may stop when it cannot write its own log
	}
	return err
}

// roll restarts each node gracefully, so many times over.
func (site *installation) roll(times int) error {
	for range times {
		for _, node := range site.nodes {
			time.Sleep(400 * time.Millisecond)
			node.Stop(syscall.SIGTERM)
			if err := node.Start(); err != nil {
				return err
			}
		}
	}
	return nil
}
