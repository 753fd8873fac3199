package docker

const ErrAsleep, ErrPodmanAsDocker = errAsleep, errPodmanAsDocker
