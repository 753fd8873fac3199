// Package runs keeps one record of each run, which is one life of one workload, and says how it ended.
//
// Start with verdict.go, which has the one function that decides. facts.go is what sources state, and assemble.go joins
// the facts of one workload into runs. book.go takes each step's facts and counts each run once. apps.go, incidents.go
// and archive.go are the views that the outputs show, and records.go is what is stored.
package runs
