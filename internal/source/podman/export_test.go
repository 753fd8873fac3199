package podman

var ParseStorage = parseStorage
