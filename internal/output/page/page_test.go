package page

import (
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func get(route string, header http.Header) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, route, nil)
	request.Header = header
	reply := httptest.NewRecorder()
	Handler().ServeHTTP(reply, request)
	return reply
}

func TestEveryFileIsServedUnderThePolicy(t *testing.T) {
	size := 0
	for _, route := range Paths() {
		reply := get(route, nil)
		size += reply.Body.Len()
		if reply.Code != http.StatusOK || reply.Header().Get("Content-Type") == "application/octet-stream" {
			t.Errorf("%s: status %d, type %s", route, reply.Code, reply.Header().Get("Content-Type"))
		}
		if csp := reply.Header().Get("Content-Security-Policy"); !strings.HasPrefix(csp, "default-src 'none'") || strings.Contains(csp, "unsafe") {
			t.Errorf("%s: the policy is %q", route, csp)
		}
		if again := get(route, http.Header{"If-None-Match": {reply.Header().Get("ETag")}}); again.Code != http.StatusNotModified {
			t.Errorf("%s: status %d for a file that the browser has", route, again.Code)
		}
	}
	if size >= 150_000 {
		t.Errorf("the page is %d bytes, want under 150 kB", size)
	}
}

func TestOtherPathsAreNotFound(t *testing.T) {
	for _, route := range []string{"/static/", "/static/none.js", "/index.html", "/static/../page.go"} {
		if reply := get(route, nil); reply.Code != http.StatusNotFound {
			t.Errorf("%s: status %d", route, reply.Code)
		}
	}
}

// A reference that is absolute would leave a proxy's path prefix, or the node.
func TestReferencesAreRelativeAndMatchTheFiles(t *testing.T) {
	reference := regexp.MustCompile(`(?:src="|href="|from '|url\()([^"')]*)`)
	reached := []string{"/"}
	for _, route := range Paths() {
		for _, match := range reference.FindAllStringSubmatch(get(route, nil).Body.String(), -1) {
			if strings.HasPrefix(match[1], "/") || strings.Contains(match[1], ":") {
				t.Errorf("%s refers to %s", route, match[1])
			}
			reached = append(reached, path.Join(path.Dir(route), match[1]))
		}
	}
	slices.Sort(reached)
	want := slices.Sorted(slices.Values(append(Paths(), "/metrics", "/state")))
	reached = slices.Compact(reached)
	if !slices.Equal(reached, want) {
		t.Errorf("the page refers to\n%v, want\n%v", reached, want)
	}
}
