package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	defaultBuckets = "0.01,0.025,0.05,0.1,0.25,0.5,1,2,4,8,16,32"
	maxBuckets     = 64
)

// buckets parses a histogram's bounds: a list, or MIN..MAX/COUNT for COUNT even ones that include both ends.
func buckets(s string) ([]float64, error) {
	parse := commaSeparated(bound)
	if strings.Contains(s, "..") {
		parse = evenBounds
	}
	bounds, err := parse(s)
	if err != nil {
		return nil, err
	}
	if len(bounds) == 0 || len(bounds) > maxBuckets {
		return nil, fmt.Errorf("must have from 1 to %d bounds, as a list or as MIN..MAX/COUNT", maxBuckets)
	}
	for i := 1; i < len(bounds); i++ {
		if bounds[i] <= bounds[i-1] {
			return nil, fmt.Errorf("must rise, but %g follows %g", bounds[i], bounds[i-1])
		}
	}
	return bounds, nil
}

func bound(s string) (float64, error) {
	cores, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil || !(cores >= 0 && cores <= math.MaxUint32) {
		return 0, errors.New("must be a finite number of cores, 0 or more")
	}
	return cores, nil
}

func evenBounds(s string) ([]float64, error) {
	low, rest, _ := strings.Cut(s, "..")
	high, number, _ := strings.Cut(rest, "/")
	least, errLow := bound(low)
	most, errHigh := bound(high)
	count, errCount := strconv.Atoi(strings.TrimSpace(number))
	if errors.Join(errLow, errHigh, errCount) != nil || strings.Contains(s, "...") || least >= most || count < 2 || count > maxBuckets {
		return nil, fmt.Errorf("must be MIN..MAX/COUNT, with 0 <= MIN < MAX and a COUNT from 2 to %d", maxBuckets)
	}
	bounds := make([]float64, count)
	for i := range bounds {
		exact := least + (most-least)*float64(i)/float64(count-1)
		// Rounding gives le="0.3" rather than le="0.30000000000000004".
		bounds[i], _ = strconv.ParseFloat(strconv.FormatFloat(exact, 'g', 12, 64), 64)
	}
	return bounds, nil
}
