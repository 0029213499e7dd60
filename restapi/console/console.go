// Package console holds the files of the web console, and serves them. The page
// knows the worker only through the REST API.
//
// This package is not for users, and may change in any release.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"
)

//go:embed assets
var assets embed.FS

// policy lets the page load its own files and call its own worker. No text can become
// markup or code, and no other page can frame it.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes does not follow the machine's table, since a browser refuses a module of the wrong type.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".png":  "image/png",
}

// Serve answers with a file, named as in "index.html". It writes nothing if there is none.
func Serve(w http.ResponseWriter, r *http.Request, name string) (found bool) {
	mediaType := mediaTypes[path.Ext(name)]
	data, err := assets.ReadFile("assets/" + name)
	if err != nil || mediaType == "" {
		return false
	}
	h, sum := w.Header(), sha256.Sum256(data)
	h.Set("Content-Type", mediaType)
	h.Set("Content-Security-Policy", policy)
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-cache") // so that an upgrade shows at once
	h.Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	return true
}
