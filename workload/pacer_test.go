package workload

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
)

var defaultSteps = []time.Duration{15 * time.Second, 10 * time.Second, 5 * time.Second}

// A visitor scrapes at an interval, from one time until another.
type visitor struct {
	client                uint64
	interval, from, until time.Duration
}

// A pacedRun is what a pacer has made of some visitors.
type pacedRun struct {
	// rates has, for each visitor, the rate that a steady core showed at each scrape but the first.
	rates [][]float64
	ticks []time.Duration
	step  time.Duration
}

func runPacer(random *rand.Rand, length time.Duration, visitors ...visitor) pacedRun {
	const took, jitter = 80 * time.Millisecond, 40 * time.Millisecond
	type visit struct {
		visitor int
		at      time.Duration
	}
	var visits []visit
	for i, v := range visitors {
		for at := v.from; at < min(v.until, length); at += v.interval {
			visits = append(visits, visit{i, at + time.Duration(random.Int64N(int64(jitter)))})
		}
	}
	slices.SortFunc(visits, func(a, b visit) int { return int(a.at - b.at) })

	start := time.Unix(1e9, 0)
	p, run := newPacer(defaultSteps, start), pacedRun{rates: make([][]float64, len(visitors))}
	type sample struct{ at, read time.Duration }
	previous := map[int]sample{}
	var now time.Duration
	for _, v := range visits {
		for due := p.due(); max(now, due.Sub(start)) <= v.at; due = p.due() {
			now = max(now, due.Sub(start))
			p.tick(due, start.Add(now))
			run.ticks = append(run.ticks, now)
			p.took, now = took, now+took
		}
		published := len(run.ticks) - 1
		if v.at < now {
			published = max(0, published-1)
		}
		current := sample{v.at, run.ticks[published]}
		if before, ok := previous[v.visitor]; ok {
			run.rates[v.visitor] = append(run.rates[v.visitor], float64(current.read-before.read)/float64(current.at-before.at))
		}
		previous[v.visitor], now = current, max(now, v.at)
		p.scraped(scrape{visitors[v.visitor].client, start.Add(v.at)})
	}
	run.step = p.step
	return run
}

func (r pacedRun) expectTrueRates(t *testing.T, visitors []visitor) {
	t.Helper()
	for i, rates := range r.rates {
		for n, rate := range rates[2:] {
			if math.Abs(rate-1) > 0.1 {
				t.Fatalf("of %+v, number %d read %.2f cores at its scrape %d; ticks: %v", visitors, i, rate, n+4, r.ticks)
			}
		}
	}
}

func someTime(random *rand.Rand, below time.Duration) time.Duration {
	// Whole seconds make scrapes meet ticks, and each other, far more often than chance would.
	at := time.Second + time.Duration(random.Int64N(int64(below)))
	if random.IntN(2) == 0 {
		return at.Truncate(time.Second)
	}
	return at
}

// isAmbiguous reports whether two scrapers that far apart pass now for one and now for two, if they share an address.
func isAmbiguous(offset time.Duration) bool {
	return ((offset - offset.Round(5*time.Second)).Abs() - scrapeJitter).Abs() < 50*time.Millisecond
}

func TestOneOrTwoScrapersSeeTrueRatesFromTheirFourthScrape(t *testing.T) {
	const length = 15 * time.Minute
	intervals := []time.Duration{5 * time.Second, 10 * time.Second, 15 * time.Second, 20 * time.Second, 30 * time.Second, time.Minute}
	for _, first := range intervals {
		for _, second := range append([]time.Duration{0}, intervals...) {
			t.Run(fmt.Sprint(first, "+", second), func(t *testing.T) {
				random := rand.New(rand.NewPCG(uint64(first), uint64(second)))
				for range 100 {
					visitors := []visitor{{0, first, someTime(random, time.Minute), length}}
					if second > 0 {
						// It may share the first one's address, and may leave.
						visitors = append(visitors, visitor{random.Uint64N(2), second, someTime(random, 3*time.Minute), length / time.Duration(1+random.IntN(2))})
					}
					if second > 0 && isAmbiguous(visitors[1].from-visitors[0].from) {
						visitors[1].client = 1
					}
					runPacer(random, length, visitors...).expectTrueRates(t, visitors)
				}
			})
		}
	}
}

func TestTheStepIsTheLongestThatDividesTheIntervals(t *testing.T) {
	const s, length = time.Second, 10 * time.Minute
	for _, c := range []struct {
		visitors []visitor
		want     time.Duration
	}{
		{[]visitor{{0, 15 * s, 3 * s, length}, {1, 15 * s, 8 * s, length}}, 15 * s},
		{[]visitor{{0, 60 * s, 3 * s, length}}, 15 * s},
		{[]visitor{{0, 20 * s, 3 * s, length}, {1, 30 * s, 9 * s, length}}, 10 * s},
		{[]visitor{{0, 10 * s, 3 * s, length}, {1, 15 * s, 9 * s, length}}, 5 * s},
		{[]visitor{{0, 5 * s, 3 * s, time.Minute}, {1, 30 * s, 9 * s, length}}, 15 * s},
	} {
		if got := runPacer(rand.New(rand.NewPCG(1, 1)), length, c.visitors...).step; got != c.want {
			t.Errorf("%+v: the step is %v, want %v", c.visitors, got, c.want)
		}
	}
}

func TestNoClientHurriesOrStopsTheSteps(t *testing.T) {
	const length = 10 * time.Minute
	random := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		visitors := []visitor{{0, 4600*time.Millisecond + time.Duration(random.Int64N(int64(time.Second))), time.Second, length}}
		for client := range random.Uint64N(4) {
			visitors = append(visitors, visitor{client, someTime(random, 20*time.Second) - 800*time.Millisecond, someTime(random, time.Minute), length})
		}
		ticks := runPacer(random, length, visitors...).ticks
		for i := 1; i < len(ticks); i++ {
			gap := ticks[i] - ticks[i-1]
			if gap < 2500*time.Millisecond || gap > 21*time.Second || ticks[i] < time.Duration(i)*5*time.Second-time.Second {
				t.Fatalf("%+v: tick %d came at %v, after %v", visitors, i, ticks[i], gap)
			}
		}
	}
}

func TestRunShortensItsStepForAScraper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := simnode.New(t.TempDir(), func(err error) { t.Fatal(err) })
		s, err := NewSampler(Config{Paths: node.Paths(), Source: noWorkloads{}, Step: defaultSteps[0], ShorterSteps: defaultSteps[1:]})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		ctx, stop := context.WithCancel(t.Context())
		defer synctest.Wait()
		defer stop()
		go s.Run(ctx)

		time.Sleep(2 * time.Second)
		for scrape := 1; scrape < 10; scrape++ {
			time.Sleep(10 * time.Second)
			s.Scraped("prometheus")
			if age := time.Since(s.Snapshot().Time); scrape >= 3 && (age != 1500*time.Millisecond || s.Snapshot().Step != 10*time.Second) {
				t.Errorf("scrape %d got a snapshot of %v ago, with a step of %v", scrape, age, s.Snapshot().Step)
			}
		}
		time.Sleep(scraperMemory + time.Minute)
		if step := s.Snapshot().Step; step != defaultSteps[0] {
			t.Errorf("the step stays at %v without a scraper", step)
		}
	})
}

type noWorkloads struct{}

func (noWorkloads) Discover() Discovery { return Discovery{} }
