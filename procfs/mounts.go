package procfs

import (
	"bytes"
	"strconv"
	"strings"
)

// Mount is a line of mountinfo.
//
//	27 1 254:1 / / rw,relatime shared:1 - ext4 /dev/vda1 rw
type Mount struct {
	Device DeviceNumber
	// Point is where it is mounted, and Source what is.
	Point, Type, Source string
}

// IsOfBlockDevice goes by the source. It does not believe that of a FUSE mount, which any user may choose.
func (m Mount) IsOfBlockDevice() bool {
	return strings.HasPrefix(m.Source, "/dev/") && m.Type != "fuse" && !strings.HasPrefix(m.Type, "fuse.")
}

// Mounts calls visit for each mount that the node's PID 1 sees, the oldest first. visit must not use f.
func (f *FS) Mounts(visit func(Mount)) error {
	return f.scanLines(f.processFile(1, "mountinfo"), func(line []byte) error {
		mount, err := parseMount(line)
		if err == nil {
			visit(mount)
		}
		return err
	})
}

func parseMount(line []byte) (Mount, error) {
	// One blank parts the fields, since a source can be empty.
	before, after, _ := bytes.Cut(line, []byte(" - "))
	mount, fileSystem := bytes.SplitN(before, []byte{' '}, 6), bytes.SplitN(after, []byte{' '}, 3)
	if len(mount) < 6 || len(fileSystem) < 3 {
		return Mount{}, errBadLine
	}
	device := parseDeviceNumber(mount[2])
	if !device.OK {
		return Mount{}, errBadLine
	}
	return Mount{Device: device.Value, Point: unescapeOctal(mount[4]), Type: unescapeOctal(fileSystem[0]), Source: unescapeOctal(fileSystem[1])}, nil
}

// unescapeOctal undoes the kernel's \040 for a blank, and the like.
func unescapeOctal(field []byte) string {
	const escapeLength = len(`\040`)
	var text strings.Builder
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+escapeLength <= len(field) {
			if code, err := strconv.ParseUint(string(field[i+1:i+escapeLength]), 8, 8); err == nil {
				c, i = byte(code), i+escapeLength-1
			}
		}
		text.WriteByte(c)
	}
	return text.String()
}
