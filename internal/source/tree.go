package source

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/dirent"
)

// tree mirrors the cgroup directories that can hold workloads.
type tree struct {
	env  *env
	root *cgroup
	// visit is called for each cgroup, before its children are looked for. It reports whether it changed anything.
	visit func(*cgroup) bool

	buf     []byte
	count   int
	changed bool
}

// allowance is how much of the walk a subtree may take.
type allowance struct {
	depth, children int
	// ceiling is what tree.count may reach.
	ceiling int
	inUnit  bool
}

func newTree(e *env, visit func(*cgroup) bool) *tree {
	return &tree{env: e, root: &cgroup{}, visit: visit, buf: make([]byte, 32<<10)}
}

// walk brings the tree up to date, and reports whether anything changed.
func (t *tree) walk() bool {
	t.count, t.changed = 0, false
	t.descend(t.root, unix.AT_FDCWD, t.env.Paths.Cgroup, allowance{depth: maxDepth, ceiling: maxCgroups})
	return t.changed
}

// descend returns false if the subtree has used up the allowance of the unit that it is in.
func (t *tree) descend(c *cgroup, parentFD int, name string, allowed allowance) (within bool) {
	if allowed.depth == 0 {
		t.refuse(c, depthLimit)
		return true
	}
	allowed.depth--
	switch {
	case c.claim != nil || strings.HasSuffix(c.name, ".scope"):
		return t.searchUnit(c, parentFD, name, allowed)
	case !allowed.inUnit:
		allowed.children = allowed.ceiling - t.count
	}
	return t.search(c, parentFD, name, allowed)
}

// searchUnit gives up on a unit that has more than its share of cgroups, which is then reported whole. One inside
// another has half a share, so that it does not take its neighbours with it.
func (t *tree) searchUnit(c *cgroup, parentFD int, name string, outer allowance) (within bool) {
	share := maxCgroupsInUnit
	if outer.inUnit {
		share /= 2
	}
	// Until they are fewer, they cost one read and not a search.
	if c.refused {
		if count, ok := t.descendants(parentFD, name+"/cgroup.stat"); ok && count > share {
			return true
		}
	}
	own := allowance{depth: outer.depth, children: maxChildrenInUnit, ceiling: min(outer.ceiling, t.count+share), inUnit: true}
	switch {
	case t.search(c, parentFD, name, own):
	case outer.inUnit && own.ceiling == outer.ceiling:
		return false
	default:
		t.refuse(c, childrenLimit)
	}
	return true
}

// search lists c and descends into its children. It returns false if the ceiling was in the way.
func (t *tree) search(c *cgroup, parentFD int, name string, allowed allowance) (within bool) {
	fd, err := unix.Openat(parentFD, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		err = t.list(c, fd, allowed.children)
	}
	if err != nil {
		t.fail(c, err)
		return true
	}
	if t.count+len(c.children) > allowed.ceiling {
		return false
	}
	t.count += len(c.children)

	for _, child := range c.children {
		t.changed = t.visit(child) || t.changed
	}
	t.findNested(c, fd)
	for _, child := range c.children {
		if !child.nested || child.sealed() {
			t.prune(child)
		} else if !t.descend(child, fd, child.name, allowed) {
			return false
		}
	}
	c.refused = false
	return true
}

var errCrowded = errors.New("too many child cgroups")

// list brings c.children up to date, unless there are more than room.
func (t *tree) list(c *cgroup, fd, room int) error {
	// A directory has two links and one for each subdirectory, which spares listing a crowded one.
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && int(st.Nlink)-2 > room {
		return errCrowded
	}
	seen, overlong := 0, false
	err := dirent.Subdirs(fd, t.buf, func(name []byte, inode uint64) bool {
		if len(c.path)+len("/")+len(name) > maxPathBytes {
			overlong = true
			return true
		}
		child := c.byName[string(name)]
		if child == nil {
			child = t.adopt(c, name)
		}
		if child.listed != t.env.step {
			seen++
		}
		child.listed, child.inode = t.env.step, inode
		return seen <= room
	})
	if overlong && !c.overlong {
		t.env.refuse(depthLimit, c.path)
	}
	c.overlong = overlong
	switch {
	case err != nil:
		return err
	case seen > room:
		return errCrowded
	case seen < len(c.children):
		t.changed = true
		c.children = slices.DeleteFunc(c.children, func(child *cgroup) bool {
			gone := child.listed != t.env.step
			if gone {
				delete(c.byName, child.name)
			}
			return gone
		})
	}
	return nil
}

func (t *tree) adopt(parent *cgroup, name []byte) *cgroup {
	path := parent.path + "/" + string(name)
	child := &cgroup{parent: parent, path: path, name: path[len(parent.path)+1:]}
	if parent.byName == nil {
		parent.byName = map[string]*cgroup{}
	}
	parent.byName[child.name] = child
	parent.children = append(parent.children, child)
	return child
}

// findNested notes which children of c have children of their own.
func (t *tree) findNested(c *cgroup, fd int) {
	flat, nested := 0, 0
	for _, child := range c.children {
		if child.nested {
			nested++
		} else if !child.sealed() {
			flat++
		}
	}
	// Reading a count costs about as much as four stats.
	byCount := flat > 4*(nested+1)
	if byCount && t.nestingUnchanged(c, fd) {
		return
	}
	for _, child := range c.children {
		if byCount || !child.sealed() {
			// Some file systems that hold plain test trees always report one link.
			var st unix.Stat_t
			child.nested = unix.Fstatat(fd, child.name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Nlink != 2
		}
	}
}

// nestingUnchanged reports whether the children, and what is in those known to be nested, add up to all of c's
// descendants. Then no other child has any, and a slice of 2000 services needs no system call for each.
func (t *tree) nestingUnchanged(c *cgroup, fd int) bool {
	rest, ok := t.descendants(fd, "cgroup.stat")
	for _, child := range c.children {
		rest--
		if ok && child.nested {
			var inside int
			inside, ok = t.descendants(fd, child.name+"/cgroup.stat")
			child.nested = !ok || inside > 0
			rest -= inside
		}
	}
	return ok && rest == 0
}

func (t *tree) descendants(dirFD int, statFile string) (int, bool) {
	fd, err := unix.Openat(dirFD, statFile, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, t.buf)
	if err != nil {
		return 0, false
	}
	line, _, _ := bytes.Cut(t.buf[:n], []byte("\n"))
	number, ok := bytes.CutPrefix(line, []byte("nr_descendants "))
	count, err := strconv.Atoi(string(number))
	return count, ok && err == nil
}

func (t *tree) fail(c *cgroup, err error) {
	switch {
	case errors.Is(err, errCrowded):
		t.refuse(c, childrenLimit)
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENOTDIR):
		t.prune(c)
	case t.env.firstTime("list " + err.Error()):
		// The known children stay: a passing lack of descriptors must not end every workload.
		level.Warn(t.env.Logger).Log("msg", "Cannot list a cgroup; new workloads in it are not found",
			"path", t.env.Paths.Cgroup+c.path, "err", err)
	}
}

func (t *tree) refuse(c *cgroup, l limit) {
	t.prune(c)
	if !c.refused {
		c.refused = true
		t.env.refuse(l, c.path)
	}
}

func (t *tree) prune(c *cgroup) {
	if len(c.children) > 0 {
		c.children, c.byName, t.changed = nil, nil, true
	}
}
