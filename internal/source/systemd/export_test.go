package systemd

var PathOf, UnitAt, CgroupOf = pathOf, unitAt, cgroupOf
