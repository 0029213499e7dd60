package faults

import (
	"math/rand/v2"
	"slices"
	"time"
)

// In a round of loads, all faults strike inside one snapshot. It stores an offset every
// loadCheckpoint rows, and so at least 75 for the ledger's 3,000.
const (
	loadReaders, loadCheckpoint = 3, 40
	faultsPerLoad               = 5
	offsetsBetweenFaults        = 8
)

var (
	loadPhases = []phase{beforeTrail, beforeOffset, beforeCommit, beforeReply}
	loadKinds  = []kind{kill, kill, kill, kill, kill, longFreeze, loseMessage, cutDatabase, crashDatabase}
)

// planLoads ends each round with a fault at a row near the end of the ledger.
func (l lane) planLoads(n int, random *rand.Rand) (rounds [][]fault) {
	steps := newDeck(random, slices.DeleteFunc(slices.Clone(loadPhases), func(p phase) bool { return !l.has(p) })...)
	kinds := newDeck(random, loadKinds...)
	for ; n > 0; n -= faultsPerLoad {
		round := make([]fault, min(n, faultsPerLoad))
		for i := range round {
			round[i] = fault{kind: kinds.deal(), phase: inSnapshot, linger: time.Duration(random.IntN(2)*random.IntN(300)) * time.Millisecond, posthumous: random.IntN(3) == 0}
			if i < len(round)-1 {
				round[i].phase, round[i].afterOffsets = steps.deal(), (i+1)*offsetsBetweenFaults
			}
		}
		rounds = append(rounds, round)
	}
	return rounds
}
