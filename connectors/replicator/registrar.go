package replicator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/registry"
)

// mostReferences bounds what one schema may draw in.
const mostReferences = 1000

// A registrar copies schemas from one registry to another.
type registrar struct {
	from, to *registry.Client
	log      *slog.Logger
}

func ask[T any](ctx context.Context, c *registry.Client, f func(*sr.Client) (T, error)) (answer T, err error) {
	err = c.Ask(ctx, func(server *sr.Client) (err error) {
		answer, err = f(server)
		return err
	})
	return answer, err
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	return ok && refusal.StatusCode == status
}

func (r registrar) idOf(ctx context.Context, guid string) (int, error) {
	ids, err := ask(ctx, r.from, func(c *sr.Client) ([]sr.ContextID, error) { return c.SchemaIDsByGUID(ctx, guid) })
	if err != nil {
		return 0, fmt.Errorf("find schema %s at %s: %w", guid, sourceRegistry.url.Name(), err)
	}
	i := slices.IndexFunc(ids, func(id sr.ContextID) bool { return id.Context == "." || id.Context == "" })
	if i < 0 {
		return 0, fmt.Errorf("schema %s is not in the default context at %s; check that setting", guid, sourceRegistry.url.Name())
	}
	return ids[i].ID, nil
}

// copyUsed copies the schema that a topic's keys or values name by id. Its errors do
// not give an id that may be none, since those bytes would be a record's data.
func (r registrar) copyUsed(ctx context.Context, id int, tp *topic, role connect.Role) (none sr.SubjectSchema, _ error) {
	ifBinary := fmt.Sprintf("If the topic's %ss are not in the wire format, leave it out of %s", roleNames[role], schemaTopics[role].Name())
	schema, err := ask(ctx, r.from, func(c *sr.Client) (sr.Schema, error) { return c.SchemaByID(ctx, id) })
	if hasStatus(err, http.StatusNotFound) {
		return none, fmt.Errorf("it begins as the wire format does, but the registry at %s has no schema of that id. %s", sourceRegistry.url.Name(), ifBinary)
	}
	var subjects []string
	if err == nil {
		subjects, err = ask(ctx, r.from, func(c *sr.Client) ([]string, error) { return c.SubjectsByID(sr.WithParams(ctx, sr.ShowDeleted), id) })
	}
	if err != nil {
		return none, fmt.Errorf("read its schema at %s: %w", sourceRegistry.url.Name(), err)
	}
	subject := subjectFor(subjects, tp, role)
	if subject == "" {
		return none, fmt.Errorf("it begins as the wire format does, but that schema is only under the subjects of other topics. %s; if they are, register it under %s-key in the source", ifBinary, tp.name)
	}
	return r.copySchema(ctx, subject, schema, map[sr.SchemaReference]int{})
}

// subjectFor finds the strategy that named a schema's subject in the source, and
// applies it to the copy. It is empty for a key that may be a mere number.
func subjectFor(subjects []string, tp *topic, role connect.Role) string {
	suffix := "-" + roleNames[role]
	if slices.Contains(subjects, tp.name+suffix) {
		return tp.target + suffix
	}
	slices.Sort(subjects)
	isRecordName := func(name string) bool { return name != "key" && name != "value" && !strings.Contains(name, "-") }
	for _, subject := range subjects {
		if record, ok := strings.CutPrefix(subject, tp.name+"-"); ok && isRecordName(record) {
			return tp.target + "-" + record
		}
	}
	if i := slices.IndexFunc(subjects, isRecordName); i >= 0 {
		return subjects[i]
	}
	if role == connect.RoleKey {
		return ""
	}
	return tp.target + suffix
}

// copySchema registers what a schema refers to, and then the schema with the
// versions that those have in the target. versions holds the ones known so far.
func (r registrar) copySchema(ctx context.Context, subject string, schema sr.Schema, versions map[sr.SchemaReference]int) (none sr.SubjectSchema, _ error) {
	for i, ref := range schema.References {
		ref.Name = ""
		version, seen := versions[ref]
		if seen && version == 0 || len(versions) > mostReferences {
			return none, fmt.Errorf("the schema for subject %s refers to itself, or to more than %d others", subject, mostReferences)
		}
		if !seen {
			versions[ref] = 0
			found, err := ask(ctx, r.from, func(c *sr.Client) (sr.SubjectSchema, error) {
				return c.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
			})
			if err != nil {
				return none, fmt.Errorf("read a reference at %s: %w", sourceRegistry.url.Name(), err)
			}
			copied, err := r.copySchema(ctx, ref.Subject, found.Schema, versions)
			if err != nil {
				return none, err
			}
			versions[ref] = copied.Version
		}
		schema.References[i].Version = versions[ref]
	}
	return r.register(ctx, subject, schema)
}

// register looks first, so that a target that has the schema needs no right to write.
func (r registrar) register(ctx context.Context, subject string, schema sr.Schema) (sr.SubjectSchema, error) {
	lookUp := func(c *sr.Client) (sr.SubjectSchema, error) { return c.LookupSchema(ctx, subject, schema) }
	found, err := ask(ctx, r.to, lookUp)
	if hasStatus(err, http.StatusNotFound) {
		if _, err = ask(ctx, r.to, func(c *sr.Client) (int, error) { return c.RegisterSchema(ctx, subject, schema, -1, -1) }); err == nil {
			r.log.Info("Registered a schema in the target", "subject", subject)
			if found, err = ask(ctx, r.to, lookUp); hasStatus(err, http.StatusNotFound) {
				err = transient(err) // a follower that lags
			}
		}
	}
	switch {
	case hasStatus(err, http.StatusConflict):
		return found, fmt.Errorf("the registry at %s finds its schema incompatible with subject %s. Records bring schemas in their own order, which need not be that of the versions; "+
			"set the subject's compatibility to NONE there, and restart the task: %w", targetRegistry.url.Name(), subject, err)
	case err != nil:
		return found, fmt.Errorf("register subject %s at %s: %w", subject, targetRegistry.url.Name(), err)
	}
	return found, nil
}
