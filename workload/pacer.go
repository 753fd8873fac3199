package workload

import (
	"slices"
	"time"
)

const (
	// scraperMemory is the longest scrape interval that is recognised. Beyond it, a step more or less is under a tenth.
	scraperMemory = 150 * time.Second
	maxScrapers   = 64
	// scrapeJitter is how far from its time a regular scrape may arrive.
	scrapeJitter = 500 * time.Millisecond
	// safeDistance is kept between a step and a scrape, where there is room.
	safeDistance = time.Second
	// A tick moves by at most a step over shiftsPerStep, since the scrapers' rates are off by as much meanwhile.
	shiftsPerStep = 20
)

// A scrape is the arrival of a request for the metrics.
type scrape struct {
	client uint64
	at     time.Time
}

// A scraper is the latest of a client's scrapes that were a multiple of the shortest step apart. Two scrapers
// behind one proxy are one client, but come at different times.
type scraper struct {
	scrape
	// regular says that there has been more than one.
	regular bool
}

// A pacer times the steps. A scraper sees true rates only if the snapshot has the same age at each of its scrapes.
// So the step must divide its interval, and must not end about when it arrives.
type pacer struct {
	// choices are the steps that may be taken, longest first. Each is a multiple of the last.
	choices []time.Duration
	// ruledOut has, for each choice, when a scraper last had an interval that it does not divide.
	ruledOut []time.Time
	// scrapers are in the order in which they first came.
	scrapers []scraper

	step time.Duration
	// took is the duration of the last step.
	took time.Duration
	// last is when the last tick was due, and planned when the next is unless it has to make way for a scrape.
	last, planned time.Time
	// earliest keeps ticks that make way from adding up to a pace above that of the shortest step.
	earliest time.Time
}

func newPacer(choices []time.Duration, start time.Time) *pacer {
	return &pacer{choices: choices, ruledOut: make([]time.Time, len(choices)), step: choices[0], planned: start}
}

func (p *pacer) shortest() time.Duration {
	return p.choices[len(p.choices)-1]
}

// due returns the time of the next tick.
func (p *pacer) due() time.Time {
	const tries = 5
	best := latest(p.planned, p.earliest)
	for try := range tries {
		shift := p.step * time.Duration(try+1) / (shiftsPerStep * tries)
		for _, tick := range []time.Time{p.planned.Add(-shift), p.planned.Add(shift)} {
			if !tick.Before(p.earliest) && p.distance(tick) > p.distance(best) {
				best = tick
			}
		}
	}
	return best
}

// distance says how near steps that keep time with tick come to a regular scrape, up to safeDistance.
func (p *pacer) distance(tick time.Time) time.Duration {
	nearest := safeDistance
	for _, s := range p.scrapers {
		if s.regular {
			age := phase(s.at, tick, p.step)
			nearest = min(nearest, max(age-p.took, -age), p.step-age)
		}
	}
	return nearest
}

// tick notes that the step which was due begins now, and plans the next.
func (p *pacer) tick(due, now time.Time) {
	p.scrapers = slices.DeleteFunc(p.scrapers, func(s scraper) bool { return now.Sub(s.at) > scraperMemory })
	p.last, p.planned = due, due.Add(p.step)
	p.earliest = latest(p.earliest, due.Add(-p.shortest()/5)).Add(p.shortest())
	first, isScraped := p.firstRegular(due)
	p.chooseStep(first, now)

	// After a late step, the next must not follow too soon for its rates to mean much.
	switch {
	case isScraped && p.planned.Sub(now) < p.shortest()/2:
		p.planned = p.nextInTime(p.planned, now.Add(p.shortest()/2))
	case !isScraped && now.Sub(due) > p.step/10:
		p.planned = now.Add(p.step)
	}
}

// scraped learns from a scrape.
func (p *pacer) scraped(s scrape) {
	first, hadRegular := p.firstRegular(s.at)
	interval := p.record(s)
	if interval == 0 {
		return
	}
	for i, choice := range p.choices {
		if interval%choice != 0 {
			p.ruledOut[i] = s.at
		}
	}
	age := phase(s.at, p.planned, p.step)
	p.chooseStep(first, s.at)
	if !hadRegular && (age < p.took+safeDistance || age > p.shortest()-safeDistance) {
		p.lead(s.at)
	}
}

// record returns the interval since the same scraper's last scrape, or zero if there was none.
func (p *pacer) record(s scrape) time.Duration {
	for i, known := range p.scrapers {
		gap := s.at.Sub(known.at)
		interval := gap.Round(p.shortest())
		if known.client != s.client || (gap-interval).Abs() > scrapeJitter {
			continue
		}
		if interval > 0 {
			p.scrapers[i] = scraper{scrape: s, regular: true}
		}
		return max(interval, 0)
	}
	if len(p.scrapers) == maxScrapers {
		oldest := slices.IndexFunc(p.scrapers, func(s scraper) bool { return !s.regular })
		if oldest < 0 {
			return 0
		}
		p.scrapers = slices.Delete(p.scrapers, oldest, oldest+1)
	}
	p.scrapers = append(p.scrapers, scraper{scrape: s})
	return 0
}

// chooseStep takes the longest step that divides every interval. It keeps the tick that came before an arrival.
func (p *pacer) chooseStep(arrival, now time.Time) {
	before := p.step
	p.step = p.choices[slices.IndexFunc(p.ruledOut, func(at time.Time) bool { return now.Sub(at) > scraperMemory })]
	if p.step == before {
		return
	}
	kept := arrival.Add(-phase(arrival, p.planned, before))
	// A tick that is only just past is taken late.
	p.planned = p.nextInTime(kept, latest(now.Add(-safeDistance), p.last.Add(p.shortest()/2)))
}

// lead moves the ticks to shortly before a scraper's arrivals. Its snapshot is then younger than the shortest step,
// and so stays the same when another scraper changes the step.
func (p *pacer) lead(arrival time.Time) {
	soonest := p.last.Add(p.shortest())
	// This tick has just been missed. It is made up for where there is room, or two steps would be far apart.
	p.planned = arrival.Add(-p.took - safeDistance*3/2)
	if p.step == p.shortest() || p.planned.Before(soonest) {
		p.planned = latest(p.planned.Add(p.step), soonest)
	}
}

// firstRegular returns the latest arrival of the regular scraper that came first, or else fallback.
func (p *pacer) firstRegular(fallback time.Time) (arrival time.Time, found bool) {
	for _, s := range p.scrapers {
		if s.regular {
			return s.at, true
		}
	}
	return fallback, false
}

// nextInTime returns the first time from notBefore on that is whole steps away from tick.
func (p *pacer) nextInTime(tick, notBefore time.Time) time.Time {
	return notBefore.Add(phase(tick, notBefore, p.step))
}

// phase returns how long before t there was a time that is whole steps away from tick.
func phase(t, tick time.Time, step time.Duration) time.Duration {
	return (t.Sub(tick)%step + step) % step
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
