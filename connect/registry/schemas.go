package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"
)

// mostReferences bounds what one schema may draw in.
const mostReferences = 1000

var errManyReferences = fmt.Errorf("the schema refers to more than %d others", mostReferences)

// ErrNotAvro says that a schema is in another language.
var ErrNotAvro = errors.New("only Avro can be read")

// IsNotFound reports whether the registry has answered that it lacks something.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	return ok && refusal.StatusCode == http.StatusNotFound
}

// Fetch returns the [Client.Definitions] of the Avro schema that a record names.
func (c *Client) Fetch(ctx context.Context, ref Ref) ([]string, error) {
	if c.apicurio != nil {
		return c.apicurioDefinitions(ctx, nil, ref, map[Artifact]bool{})
	}
	var found sr.SubjectSchema
	err := c.Ask(ctx, func(server *sr.Client) (err error) {
		if ref.GUID != uuid.Nil {
			found, err = server.SchemaByGUID(ctx, ref.GUID.String())
		} else {
			found.Schema, err = server.SchemaByID(ctx, int(ref.ID))
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case found.Type != sr.TypeAvro:
		return nil, fmt.Errorf("it is in %s, and %w", found.Type, ErrNotAvro)
	}
	return c.Definitions(ctx, found.Schema)
}

// GUID returns that of a schema which is known by its id.
func (c *Client) GUID(ctx context.Context, subject string, id int) (uuid.UUID, error) {
	var found sr.SubjectSchema
	if err := c.call(ctx, request{path: fmt.Sprint("/schemas/ids/", id), query: url.Values{"subject": {subject}}}, &found); err != nil {
		return uuid.Nil, err
	}
	guid, err := uuid.Parse(found.GUID)
	if err != nil {
		return guid, fmt.Errorf("a header names a schema by its GUID, and the registry gives none for schema %d; upgrade that to Confluent's 8.0 or its like", id)
	}
	return guid, nil
}

// LatestWith returns the latest version of a subject whose metadata has all the pairs.
func (c *Client) LatestWith(ctx context.Context, subject string, pairs [][2]string) (found sr.SubjectSchema, err error) {
	query := url.Values{"deleted": {"true"}} // as Confluent's serializer asks
	for _, pair := range pairs {
		query.Add("key", pair[0])
		query.Add("value", pair[1])
	}
	err = c.call(ctx, request{path: "/subjects/" + url.PathEscape(subject) + "/metadata", query: query}, &found)
	return found, err
}

// Definitions returns the texts of all that a schema refers to, each before its
// users, and last its own.
func (c *Client) Definitions(ctx context.Context, schema sr.Schema) (texts []string, err error) {
	seen := map[sr.SchemaReference]bool{}
	var add func(sr.Schema) error
	add = func(s sr.Schema) error {
		for _, ref := range s.References {
			if ref.Name = ""; seen[ref] {
				continue
			}
			if seen[ref] = true; len(seen) > mostReferences {
				return errManyReferences
			}
			var found sr.SubjectSchema
			err := c.Ask(ctx, func(server *sr.Client) (err error) {
				found, err = server.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
				return err
			})
			if err == nil {
				err = add(found.Schema)
			}
			if err != nil {
				return err
			}
		}
		texts = append(texts, s.Schema)
		return nil
	}
	err = add(schema)
	return texts, err
}
