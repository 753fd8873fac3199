package web

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	bufferBytes = 32 << 10
	// zstdWindow need only reach back over a few lines, and is most of an encoder's memory.
	zstdWindow = 128 << 10
)

// A compressor is a gzip or zstd writer.
type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// uncompressed is the compressor of the identity coding.
type uncompressed struct{ io.Writer }

func (u *uncompressed) Reset(w io.Writer) { u.Writer = w }
func (*uncompressed) Close() error        { return nil }

// A pipeline is the memory that one reply passes through.
type pipeline struct {
	plain      *bufio.Writer
	compressor compressor
	// packed gathers the compressor's small writes.
	packed *bufio.Writer
}

// A pool has the idle pipelines of one coding. A sync.Pool alone is often emptied between two scrapes, and
// building a pipeline costs more than a small scrape, so one is kept for good.
type pool struct {
	kept   atomic.Pointer[pipeline]
	others sync.Pool
}

func (p *pool) get() *pipeline {
	kept := p.kept.Swap(nil)
	if kept != nil {
		return kept
	}
	return p.others.Get().(*pipeline)
}

func (p *pool) put(idle *pipeline) {
	if !p.kept.CompareAndSwap(nil, idle) {
		p.others.Put(idle)
	}
}

// codings are the content codings on offer.
type codings struct {
	offers []variant
	pools  []*pool
}

func newCodings() *codings {
	c := &codings{}
	add := func(name string, build func() compressor) {
		c.offers = append(c.offers, variant{name: name})
		c.pools = append(c.pools, &pool{others: sync.Pool{New: func() any {
			return &pipeline{bufio.NewWriterSize(nil, bufferBytes), build(), bufio.NewWriterSize(nil, bufferBytes)}
		}}})
	}
	// The constructors fail only on options that are out of range.
	add("gzip", func() compressor {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return w
	})
	add("zstd", func() compressor {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow))
		return w
	})
	add("identity", func() compressor { return &uncompressed{} })
	return c
}

// stream sends what write produces, in the coding that the request prefers.
func (c *codings) stream(w http.ResponseWriter, r *http.Request, write func(*bufio.Writer) error) error {
	identity := len(c.offers) - 1
	chosen := negotiate(strings.Join(r.Header.Values("Accept-Encoding"), ","), c.offers)
	if chosen < 0 {
		chosen = identity
	}
	if chosen != identity {
		w.Header().Set("Content-Encoding", c.offers[chosen].name)
	}
	if r.Method == http.MethodHead {
		return nil
	}

	p := c.pools[chosen].get()
	defer c.pools[chosen].put(p)
	p.packed.Reset(w)
	defer p.packed.Reset(nil)
	p.compressor.Reset(p.packed)
	p.plain.Reset(p.compressor)
	if err := write(p.plain); err != nil {
		return err
	}
	if err := p.plain.Flush(); err != nil {
		return err
	}
	if err := p.compressor.Close(); err != nil {
		return err
	}
	return p.packed.Flush()
}
