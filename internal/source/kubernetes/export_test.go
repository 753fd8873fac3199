package kubernetes

var ParseLogLink = parseLogLink
