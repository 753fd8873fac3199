package sourcetest

import (
	"bytes"
	"io"
	"net/http"
)

// Serve answers HTTP on a socket.
func (n *Node) Serve(socket string, handler http.HandlerFunc) (stop func()) {
	server, listener := &http.Server{Handler: handler}, n.Listen(socket)
	go func() { _ = server.Serve(listener) }()
	stop = func() { _, _ = server.Close(), listener.Close() }
	n.TB.Cleanup(stop)
	return stop
}

// Stream copies lines to a client until it leaves.
func Stream(w http.ResponseWriter, r *http.Request, lines <-chan string) {
	for {
		_ = http.NewResponseController(w).Flush()
		select {
		case line := <-lines:
			_, _ = io.WriteString(w, line)
		case <-r.Context().Done():
			return
		}
	}
}

// Endless sends a JSON string that never closes.
func Endless(opening string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, opening)
		for filler := bytes.Repeat([]byte("x"), 1<<16); err == nil; {
			_, err = w.Write(filler)
		}
	}
}
