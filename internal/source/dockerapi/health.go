package dockerapi

import "time"

const unhealthy = "unhealthy"

// Health returns the result of a health check, or nothing for any other word.
func Health(word string) string {
	if word == "starting" || word == "healthy" || word == unhealthy {
		return word
	}
	return ""
}

// pollHealth inspects the containers whose checks no event has reported lately. With healthcheck_events=false, Podman
// sends none.
func (s *session) pollHealth() {
	since := time.Now()
	s.after(s.env.HealthInterval, func() error {
		for _, r := range s.records {
			if r.state == running && r.Health != "" && r.healthReported.Before(since) {
				r.outdated = true
				s.inspectIfOutdated(r)
			}
		}
		s.startInspections()
		s.pollHealth()
		return nil
	})
}
