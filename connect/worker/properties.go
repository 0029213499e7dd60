package worker

import "github.com/spoorcdc/spoor/connect/internal/javaprops"

// ReadProperties reads a file in Java's properties syntax, in UTF-8 or
// ISO-8859-1.
func ReadProperties(path string) (map[string]string, error) { return javaprops.Read(path) }

// ParseProperties is [ReadProperties] for the bytes of a file.
func ParseProperties(data []byte) (map[string]string, error) { return javaprops.Parse(data) }
