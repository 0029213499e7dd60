package testbed

// MirrorMakerPlugin returns the entry in Connect's plugin.path for MirrorMaker 2.
func MirrorMakerPlugin(t T) string {
	t.Helper()
	return installJars(t, "mirror", "-DexcludeTransitive")
}
