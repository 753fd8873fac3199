package history

import "iter"

// A ring has the last MaxPoints points, a column for each series. Most units have no network, limit or quota of
// their own, and so need no column for those.
type ring struct {
	// The newest point is at (added-1) % MaxPoints.
	added   uint64
	times   *[MaxPoints]tick
	amounts [firstShare]column[float32]
	shares  [seriesCount - firstShare]column[int16]
}

// A column takes no memory until one of its values is known.
type column[T float32 | int16] struct {
	values *[MaxPoints]T
}

func (c *column[T]) get(slot uint64) T {
	if c.values == nil {
		return unknown
	}
	return c.values[slot]
}

func (c *column[T]) set(slot uint64, value T) {
	if c.values == nil {
		if value == unknown {
			return
		}
		c.values = new([MaxPoints]T)
		for i := range c.values {
			c.values[i] = unknown
		}
	}
	c.values[slot] = value
}

func (r *ring) add(p *point) {
	r.added++
	if r.times == nil {
		r.times = new([MaxPoints]tick)
	}
	r.replaceNewest(p)
}

func (r *ring) replaceNewest(p *point) {
	slot := (r.added - 1) % MaxPoints
	r.times[slot] = p.at
	for i, value := range p.amounts {
		r.amounts[i].set(slot, value)
	}
	for i, value := range p.shares {
		r.shares[i].set(slot, value)
	}
}

func (r *ring) get(slot uint64) point {
	p := point{at: r.times[slot]}
	for i := range p.amounts {
		p.amounts[i] = r.amounts[i].get(slot)
	}
	for i := range p.shares {
		p.shares[i] = r.shares[i].get(slot)
	}
	return p
}

func (r *ring) newest() point {
	return r.get((r.added - 1) % MaxPoints)
}

// timeBefore returns the time of the point that is n before the newest, or of the first.
func (r *ring) timeBefore(n uint64) tick {
	return r.times[(r.added-min(r.added, n+1))%MaxPoints]
}

// since yields the points that are not older than from, oldest first.
func (r *ring) since(from tick) iter.Seq[point] {
	return func(yield func(point) bool) {
		for i := r.added - min(r.added, MaxPoints); i < r.added; i++ {
			if slot := i % MaxPoints; r.times[slot] >= from && !yield(r.get(slot)) {
				return
			}
		}
	}
}
