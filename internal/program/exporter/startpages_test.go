package exporter

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileCanGiveBackAreReleased(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 12    /opt/my exporter
Rss:                 512 kB
Anonymous:             0 kB
VmFlags: rd ex mr mw me
00500000-00600000 r--p 00100000 fe:00 12    /opt/my exporter
Anonymous:             0 kB
00600000-00700000 r--p 00200000 fe:00 12    /opt/my exporter
Anonymous:            64 kB
00700000-00800000 rw-p 00300000 fe:00 12    /opt/my exporter
Anonymous:             0 kB
00800000-00900000 r-xp 00000000 fe:00 13    /usr/lib/libc.so.6
Anonymous:             0 kB
00900000-00a00000 ---p 00000000 00:00 0 
Anonymous:             0 kB
`
	want := []mapping{{0x400000, 0x500000}, {0x500000, 0x600000}}
	if got := unchangedMappings(smaps, "/opt/my exporter"); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if got := unchangedMappings(smaps, ""); got != nil {
		t.Errorf("got %x of a program whose path is unknown", got)
	}
}
