// Package runs keeps one record of each run, which is one life of one workload, and says how it ended.
//
// Start with verdict.go, which has the one function that decides. facts.go is what sources state. book.go takes a step:
// intake.go files each fact under its workload, assemble.go joins those into runs, and timeline.go counts each run once.
// apps.go, incidents.go and archive.go are the views that the outputs show, and records.go is what is stored.
package runs
