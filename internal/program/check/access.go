package check

// describeAccess says what is protected, and how.
func (f findings) describeAccess(r *report) {
	if protection, err := f.config.Web.Protection(); err == nil && f.webErr == nil && f.config.Web.Enabled() {
		r.fact("access", protection.String())
	}
}

// accessGap says how the web config protects less than it seems to. It is empty if it does not.
func (f findings) accessGap() string {
	protection, err := f.config.Web.Protection()
	if err != nil || protection.Gap() == "" {
		return ""
	}
	return f.config.Web.ConfigFile + ": " + protection.Gap()
}
