package main

import (
	"fmt"
	"slices"
)

// figures holds a scenario's measurements, in the order in which each was first taken.
type figures []series

type series struct {
	figure, server string
	values         []float64
}

func (all *figures) add(figure, server string, value float64) {
	i := slices.IndexFunc(*all, func(s series) bool { return s.figure == figure && s.server == server })
	if i < 0 {
		i, *all = len(*all), append(*all, series{figure: figure, server: server})
	}
	(*all)[i].values = append((*all)[i].values, value)
}

func (all *figures) print() {
	for _, s := range *all {
		slices.Sort(s.values)
		n := len(s.values)
		fmt.Printf("%-32s %-12s %10.2f", s.figure, s.server, (s.values[(n-1)/2]+s.values[n/2])/2)
		if n > 1 {
			fmt.Printf("  (%.2f to %.2f)", s.values[0], s.values[n-1])
		}
		fmt.Println()
	}
}
