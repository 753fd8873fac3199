package cgrouptree

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/logging"
	"github.com/workloadexporter/workload_exporter/internal/source/limits"
	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Node is a cgroup in a Tree, with the visitor's own notes on it.
type Node[T any] struct {
	Cgroup
	Inode    uint64
	Children []*Node[T]
	// Hidden says that the walk has dropped the node for a limit or a sealed ancestor. Its cgroup may still be there.
	Hidden bool

	// The visitor sets the rest. A Unit gets only a share of the walk, and the walk stops at a Sealed cgroup.
	Unit, Sealed bool
	Notes        T

	byName   map[string]*Node[T]
	landmark Landmarks // What it is to its parent, if anything.
	listed   uint64    // The walk that last saw it.
	nested   bool      // It had children when last looked at.
	refused  bool      // Its children are past a limit.
	overlong bool      // It has a child whose path is too long.
}

// A Tree is the cgroups below one directory, as of the latest walk.
type Tree[T any] struct {
	Root *Node[T]

	dir      string
	refusals *limits.Refusals
	logger   log.Logger
	visit    func(*Node[T]) bool

	buf     []byte
	walks   uint64
	count   int
	changed bool
	// logged has the errors that a listing has met.
	logged logging.Causes
}

// allowance is how much of the walk a subtree may take.
type allowance struct {
	depth, children int
	// ceiling is what tree.count may reach.
	ceiling int
	inUnit  bool
}

// New returns an empty tree of the cgroups in dir. visit is called for each cgroup in each walk, before its children
// are looked for, and again when they show a new landmark. It reports whether it changed anything.
func New[T any](dir string, refusals *limits.Refusals, logger log.Logger, visit func(*Node[T]) bool) *Tree[T] {
	return &Tree[T]{
		Root: &Node[T]{}, dir: dir, refusals: refusals, logger: logger, visit: visit,
		buf: make([]byte, 32<<10),
	}
}

// Walk brings the tree up to date, and reports whether anything changed.
func (t *Tree[T]) Walk() bool {
	t.walks++
	t.count, t.changed = 0, false
	t.descend(t.Root, unix.AT_FDCWD, t.dir, allowance{depth: limits.MaxDepth, ceiling: limits.MaxCgroups})
	return t.changed
}

// descend returns false if the subtree has used up the allowance of the unit that it is in.
func (t *Tree[T]) descend(c *Node[T], parentFD int, name string, allowed allowance) (within bool) {
	if allowed.depth == 0 {
		t.refuse(c, limits.Depth)
		return true
	}
	allowed.depth--
	switch {
	case c.Unit || strings.HasSuffix(c.Name, ".scope"):
		return t.searchUnit(c, parentFD, name, allowed)
	case !allowed.inUnit:
		allowed.children = allowed.ceiling - t.count
	}
	return t.search(c, parentFD, name, allowed)
}

// searchUnit gives up on a unit that has more than its share of cgroups, which is then reported whole. One inside
// another has half a share, so that it does not take its neighbours with it.
func (t *Tree[T]) searchUnit(c *Node[T], parentFD int, name string, outer allowance) (within bool) {
	share := limits.MaxCgroupsInUnit
	if outer.inUnit {
		share /= 2
	}
	// Until they are fewer, they cost one read and not a search.
	if c.refused {
		if count, ok := t.descendants(parentFD, name+"/cgroup.stat"); ok && count > share {
			return true
		}
	}
	own := allowance{depth: outer.depth, children: limits.MaxChildrenInUnit, ceiling: min(outer.ceiling, t.count+share), inUnit: true}
	switch {
	case t.search(c, parentFD, name, own):
	case outer.inUnit && own.ceiling == outer.ceiling:
		return false
	default:
		t.refuse(c, limits.Children)
	}
	return true
}

// search lists c and descends into its children. It returns false if the ceiling was in the way.
func (t *Tree[T]) search(c *Node[T], parentFD int, name string, allowed allowance) (within bool) {
	held := c.Holds
	fd, err := unix.Openat(parentFD, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		err = t.list(c, fd, allowed.children)
	}
	if err != nil {
		t.fail(c, err)
		return true
	}
	if c.Holds != held && c != t.Root {
		t.changed = t.visit(c) || t.changed
		if c.Sealed {
			c.hideChildren()
			t.prune(c)
		}
	}
	if t.count+len(c.Children) > allowed.ceiling {
		return false
	}
	t.count += len(c.Children)

	for _, child := range c.Children {
		t.changed = t.visit(child) || t.changed
	}
	t.findNested(c, fd)
	for _, child := range c.Children {
		if !child.nested || child.Sealed {
			if child.Sealed {
				child.hideChildren()
			}
			t.prune(child)
		} else if !t.descend(child, fd, child.Name, allowed) {
			return false
		}
	}
	c.refused = false
	return true
}

var errCrowded = errors.New("too many child cgroups")

// list brings c.children up to date, unless there are more than room.
func (t *Tree[T]) list(c *Node[T], fd, room int) error {
	// A directory has two links and one for each subdirectory, which saves listing a crowded one.
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && int(st.Nlink)-2 > room {
		return errCrowded
	}
	seen, overlong := 0, false
	err := procfs.Subdirs(fd, t.buf, func(name []byte, inode uint64) bool {
		if len(c.Path)+len("/")+len(name) > limits.MaxPathBytes {
			overlong = true
			return true
		}
		child := c.byName[string(name)]
		if child == nil {
			child = t.adopt(c, name)
		}
		if child.listed != t.walks {
			seen++
		}
		if child.Inode != inode {
			child.Holds = 0 // Another cgroup has taken the name.
		}
		child.listed, child.Inode = t.walks, inode
		c.Holds |= child.landmark
		return seen <= room
	})
	if overlong && !c.overlong {
		t.refusals.Refuse(limits.Depth, c.Path)
	}
	c.overlong = overlong
	switch {
	case err != nil:
		return err
	case seen > room:
		return errCrowded
	case seen < len(c.Children):
		t.changed = true
		c.Children = slices.DeleteFunc(c.Children, func(child *Node[T]) bool {
			gone := child.listed != t.walks
			if gone {
				delete(c.byName, child.Name)
			}
			return gone
		})
	}
	return nil
}

func (t *Tree[T]) adopt(parent *Node[T], name []byte) *Node[T] {
	path := parent.Path + "/" + string(name)
	child := &Node[T]{Cgroup: Cgroup{Parent: &parent.Cgroup, Path: path, Name: path[len(parent.Path)+1:]}}
	child.landmark = landmarks[child.Name]
	if parent.byName == nil {
		parent.byName = map[string]*Node[T]{}
	}
	parent.byName[child.Name] = child
	parent.Children = append(parent.Children, child)
	return child
}

// findNested notes which children of c have children of their own.
func (t *Tree[T]) findNested(c *Node[T], fd int) {
	flat, nested := 0, 0
	for _, child := range c.Children {
		if child.nested {
			nested++
		} else if !child.Sealed {
			flat++
		}
	}
	// Reading a count costs about as much as four stats.
	byCount := flat > 4*(nested+1)
	if byCount && t.nestingUnchanged(c, fd) {
		return
	}
	for _, child := range c.Children {
		if byCount || !child.Sealed {
			// Some file systems that hold plain test trees always report one link.
			var st unix.Stat_t
			child.nested = unix.Fstatat(fd, child.Name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Nlink != 2
		}
	}
}

// nestingUnchanged reports whether the children, and what is in those known to be nested, add up to all of c's
// descendants. Then no other child has any, and a slice of 2000 services needs no system call for each.
func (t *Tree[T]) nestingUnchanged(c *Node[T], fd int) bool {
	rest, ok := t.descendants(fd, "cgroup.stat")
	for _, child := range c.Children {
		rest--
		if ok && child.nested {
			var inside int
			inside, ok = t.descendants(fd, child.Name+"/cgroup.stat")
			child.nested = !ok || inside > 0
			rest -= inside
		}
	}
	return ok && rest == 0
}

func (t *Tree[T]) descendants(dirFD int, statFile string) (int, bool) {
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

func (t *Tree[T]) fail(c *Node[T], err error) {
	switch {
	case errors.Is(err, errCrowded):
		t.refuse(c, limits.Children)
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENOTDIR):
		t.prune(c)
	case t.logged.First(err.Error()):
		// The known children stay: a passing lack of descriptors must not end every workload.
		level.Warn(t.logger).Log("msg", "Cannot list a cgroup; new workloads in it are not found",
			"path", t.dir+c.Path, "err", err)
	}
}

func (t *Tree[T]) refuse(c *Node[T], l limits.Limit) {
	c.hideChildren()
	t.prune(c)
	if !c.refused {
		c.refused = true
		t.refusals.Refuse(l, c.Path)
	}
}

func (t *Tree[T]) prune(c *Node[T]) {
	if len(c.Children) > 0 {
		c.Children, c.byName, t.changed = nil, nil, true
	}
}

func (c *Node[T]) hideChildren() {
	for _, child := range c.Children {
		child.Hidden = true
		child.hideChildren()
	}
}
