package procfs

import "bytes"

var ioMaxFile = &cgroupFile{name: "io.max", controller: ioController, steady: written}

// IOLimit is one line of io.max. Its figures are per second, and may be Unlimited.
//
//	254:0 rbps=1048576 wbps=max riops=max wiops=120
type IOLimit struct {
	Device DeviceNumber
	IO[uint64]
}

// IOMax reads io.max, which has only the devices with a limit.
func (c *Cgroup) IOMax() ([]IOLimit, error) {
	return parseCgroupFile(c, ioMaxFile, parseIOMax)
}

func parseIOMax(text []byte) (limits []IOLimit, _ error) {
	for line := range bytes.Lines(text) {
		field, rest := nextField(line)
		device := parseDeviceNumber(field)
		var figures [4]uint64
		for i, key := range [...]string{"rbps=", "wbps=", "riops=", "wiops="} {
			field, rest = nextField(rest)
			value, hasKey := bytes.CutPrefix(field, []byte(key))
			figure, err := parseLimit(value)
			if !device.OK || !hasKey || err != nil {
				return nil, errBadLine
			}
			figures[i] = figure.Value
		}
		if len(limits) == maxDevices {
			return nil, ErrTooLarge
		}
		limits = append(limits, IOLimit{device.Value, IO[uint64]{figures[0], figures[1], figures[2], figures[3]}})
	}
	return limits, nil
}
