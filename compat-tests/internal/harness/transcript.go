package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// A Transcript is all that one implementation gave in one case, with whatever
// varies from run to run masked. A record is Connect's transcript, kept in a file.
type Transcript struct {
	sections []section
	// positions are the log positions and commit times that masking removed from
	// streamed events. They are not part of a record.
	positions []string
}

// A section is the output of one step, the records of one topic, or one schema.
type section struct {
	name  string
	lines []string
}

func (tr *Transcript) add(name string, lines []string) {
	tr.sections = append(tr.sections, section{name, lines})
}

func (tr *Transcript) find(name string) *section {
	if i := slices.IndexFunc(tr.sections, func(s section) bool { return s.name == name }); i >= 0 {
		return &tr.sections[i]
	}
	return nil
}

// Write saves the transcript as a txtar file.
func (tr *Transcript) Write(path string) error {
	var archive txtar.Archive
	for _, s := range tr.sections {
		archive.Files = append(archive.Files, txtar.File{Name: s.name, Data: []byte(strings.Join(s.lines, "\n"))})
	}
	return os.WriteFile(path, txtar.Format(&archive), 0o644)
}

// RecordPath returns the file beside the case that holds its record.
func (c *Case) RecordPath() string {
	return filepath.Join(filepath.Dir(c.path), c.Name+".record")
}

// Record reads what Connect and Debezium gave in the case.
func (c *Case) Record() (*Transcript, error) {
	archive, err := txtar.ParseFile(c.RecordPath())
	if err != nil {
		return nil, err
	}
	return parseTranscript(archive), nil
}

func parseTranscript(archive *txtar.Archive) *Transcript {
	tr := &Transcript{}
	for _, file := range archive.Files {
		var lines []string
		for line := range strings.Lines(string(file.Data)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		tr.add(file.Name, lines)
	}
	return tr
}
