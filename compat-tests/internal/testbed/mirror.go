package testbed

import "path/filepath"

// MirrorMakerClassPath holds MirrorMaker 2 and a Connect of its version, since it runs on no other.
func MirrorMakerClassPath(t T) string {
	t.Helper()
	return filepath.Join(installJars(t, "mirror"), "mirror", "*")
}
