package kubernetes

// ParseLink returns the name that a link would have had if it were not cut, as far as it tells.
func ParseLink(name, target string) (string, bool) {
	l, ok := parseLink(name, target)
	return l.Pod + "_" + l.Namespace + "_" + l.Container + "-" + l.id, ok
}
