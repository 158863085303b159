package auth

import (
	"crypto/sha256"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// allowance lets a burst of wrong guesses through, and then one every so often.
type allowance struct {
	burst int
	every time.Duration
}

// An account regains guesses faster than one address may spend them, so one stranger cannot use them up.
var (
	perGuesser = allowance{5, time.Minute} // one address, or the known browsers, at one account
	perAddress = allowance{30, 10 * time.Second}
	perAccount = allowance{20, 15 * time.Second}
)

const throttleEntries = 100_000

// Attempt is one try at a password.
type Attempt struct {
	Account string // as typed, whether or not it exists
	Address string
	// Known says that the browser has had this account's password right before. Nothing that others
	// do holds it up.
	Known bool
}

type counter struct {
	allowance
	account [sha256.Size]byte
	network netip.Prefix
	known   bool
}

func (a Attempt) counters() []counter {
	account := sha256.Sum256([]byte(strings.ToLower(a.Account)))
	if a.Known {
		return []counter{{allowance: perGuesser, account: account, known: true}}
	}
	address, _ := netip.ParseAddr(a.Address)
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64)) // one IPv6 subscriber has a whole /64
	return []counter{
		{allowance: perGuesser, account: account, network: network},
		{allowance: perAddress, network: network},
		{allowance: perAccount, account: account},
	}
}

// Throttle slows the guessing of passwords. The zero value is ready.
type Throttle struct {
	mu    sync.Mutex
	clear *simplelru.LRU[counter, time.Time] // when each counter will be back at nothing
}

// Admit counts an attempt as wrong until Forgive is called, so that guesses sent together all count.
// If it returns a wait, the attempt must not be made, and has not been counted.
func (t *Throttle) Admit(a Attempt) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clear == nil {
		t.clear, _ = simplelru.NewLRU[counter, time.Time](throttleEntries, nil)
	}
	for _, c := range a.counters() {
		wait = max(wait, t.debt(c)-time.Duration(c.burst-1)*c.every)
	}
	if wait == 0 {
		t.count(a, 1)
	}
	return wait
}

// Forgive takes back an admitted attempt that was not a wrong guess.
func (t *Throttle) Forgive(a Attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count(a, -1)
}

func (t *Throttle) debt(c counter) time.Duration {
	at, _ := t.clear.Get(c)
	return max(time.Until(at), 0)
}

func (t *Throttle) count(a Attempt, guesses time.Duration) {
	for _, c := range a.counters() {
		t.clear.Add(c, time.Now().Add(t.debt(c)+guesses*c.every))
	}
}
