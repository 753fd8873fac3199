package source

import "github.com/workloadexporter/workload_exporter/workload"

// An inquiry is one cgroup's wish for a name.
type inquiry struct {
	*registry
	key       string
	firstStep uint64
	last      *container
}

func (r *registry) inquire(key string) *inquiry {
	return &inquiry{registry: r, key: key, firstStep: r.env.step}
}

// name gives t the container's names, or asks for them.
func (q *inquiry) name(t *workload.Target) {
	if !q.answer(t) {
		q.ask(t)
	}
}

// answer overwrites t with the daemon's latest word, if there has been any.
func (q *inquiry) answer(t *workload.Target) bool {
	if c := q.get(q.key); c != nil {
		q.last = c
	}
	if q.last != nil {
		*t = q.last.Target
	}
	return q.last != nil
}

// ask puts the question to the daemon in the workload's first step, and then in its 2nd, 4th, 8th and so on.
func (q *inquiry) ask(t *workload.Target) {
	q.missed = q.env.step
	t.Pending = t.Pending || q.env.mayWait(q.firstStep) && q.daemon.mayAnswer()
	// The listing that starts a session answers every question.
	if !q.daemon.isUp() {
		return
	}
	if age := q.env.step - q.firstStep + 1; age&(age-1) == 0 {
		q.mu.Lock()
		q.questions[q.key] = true
		q.mu.Unlock()
		signal(q.asked)
	}
}
