package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

// ApicurioSettings say what stands before a payload. A reader needs them as much as a writer.
var ApicurioSettings = new(connect.Settings)

var (
	wireGroup = ApicurioSettings.Group("Apicurio Registry")

	useID = wireGroup.Enum("apicurio.registry.use-id", "globalId", "contentId").
		Doc("Which id names a schema. By default, `globalId` with `v2` and `contentId` with `v3`.")
	idHandler = connect.Declare(wireGroup, "apicurio.registry.id-handler", connect.Class, parseIDHandler).
			Doc("The size of an id before a payload: `Default4ByteIdHandler` or `Legacy4ByteIdHandler`; `Legacy8ByteIdHandler` or `DefaultIdHandler`, which have 8 bytes. By default, 8 with `v2` and 4 with `v3`.")
	asConfluent  = wireGroup.Bool("apicurio.registry.as-confluent").Default("false").Doc("With `v2`, makes that size 4.")
	avroEncoding = wireGroup.Enum("apicurio.registry.avro.encoding", "BINARY", "JSON").Default("BINARY").Doc("Which of Avro's encodings a payload has.")
)

// parseIDHandler reports whether ids have 8 bytes.
func parseIDHandler(class string) (bool, error) {
	switch strings.TrimPrefix(class, "io.apicurio.registry.serde.") {
	case "Default4ByteIdHandler", "Legacy4ByteIdHandler":
		return false, nil
	case "Legacy8ByteIdHandler", "DefaultIdHandler":
		return true, nil
	}
	return false, errors.New("it must be one of Apicurio's own handlers; spoor cannot load one written in Java")
}

// ApicurioVersion returns that of Apicurio's API at a URL, or "" if it is another's.
func ApicurioVersion(address string) string {
	for _, version := range []string{"2", "3"} {
		if strings.HasSuffix(strings.TrimSuffix(address, "/"), "/apis/registry/v"+version) {
			return version
		}
	}
	return ""
}

// apicurio is what a client of that registry's own API knows beyond others.
type apicurio struct {
	v2, global, longIDs bool
	encoding            avroenc.Encoding
}

// NewApicurio is [New] for Apicurio's own API. wire was parsed by a set that includes [ApicurioSettings].
func NewApicurio(cfg, wire connect.Config) (*Client, error) {
	c, err := New(cfg)
	if err != nil {
		return nil, err
	}
	v2 := ApicurioVersion(urls.Get(cfg)[0]) == "2"
	c.apicurio = &apicurio{v2: v2, global: useID.Get(wire) == "globalId" || v2 && !useID.IsSet(wire), longIDs: v2, encoding: avroenc.Binary}
	if v2 && asConfluent.Get(wire) {
		c.apicurio.longIDs = false
	} else if idHandler.IsSet(wire) {
		c.apicurio.longIDs = idHandler.Get(wire)
	}
	if avroEncoding.Get(wire) == "JSON" {
		c.apicurio.encoding = avroenc.JSON
	}
	return c, nil
}

// An Artifact is Apicurio's subject.
type Artifact struct {
	Group string `json:"groupId"`
	ID    string `json:"artifactId"`
	// Version may be empty: the next, or the latest.
	Version string `json:"version"`
}

func (a Artifact) group() string {
	if a.Group == "" {
		return "default"
	}
	return a.Group
}

func (a Artifact) String() string { return "artifact " + a.group() + "/" + a.ID }

func (a Artifact) siblings() string { return "/groups/" + url.PathEscape(a.group()) + "/artifacts" }
func (a Artifact) path() string     { return a.siblings() + "/" + url.PathEscape(a.ID) }

type version struct {
	GlobalID  int64  `json:"globalId"`
	ContentID int64  `json:"contentId"`
	State     string `json:"state"`
}

func (c *Client) refOf(v *version, err error) (Ref, error) {
	if err != nil {
		return Ref{}, err
	}
	if v == nil || v.GlobalID == 0 && v.ContentID == 0 {
		return Ref{}, errors.New("the registry's answer has no id; check that its URL is that of Apicurio's API")
	}
	ref := Ref{ID: v.ContentID, Global: c.apicurio.global, Encoding: c.apicurio.encoding}
	if ref.Global {
		ref.ID = v.GlobalID
	}
	return ref, nil
}

// CreateVersion returns the version of an artifact that has a schema, and adds it if there is none.
func (c *Client) CreateVersion(ctx context.Context, a Artifact, schema string) (Ref, error) {
	if c.apicurio.v2 {
		var created *version
		header := http.Header{"X-Registry-Artifactid": {a.ID}, "X-Registry-Artifacttype": {"AVRO"}}
		if a.Version != "" {
			header.Set("X-Registry-Version", a.Version)
		}
		err := c.call(ctx, request{path: a.siblings(), query: url.Values{"ifExists": {"RETURN_OR_UPDATE"}}, header: header, body: schema}, &created)
		return c.refOf(created, err)
	}
	first := map[string]any{"content": map[string]string{"content": schema, "contentType": "application/json"}}
	if a.Version != "" {
		first["version"] = a.Version
	}
	var created struct{ Version *version }
	err := c.call(ctx, request{
		path: a.siblings(), query: url.Values{"ifExists": {"FIND_OR_CREATE_VERSION"}},
		body: asJSON(map[string]any{"artifactId": a.ID, "artifactType": "AVRO", "firstVersion": first}),
	}, &created)
	return c.refOf(created.Version, err)
}

// ErrNoVersion says that an artifact has no version with a schema.
var ErrNoVersion = errors.New("no version that is enabled has the schema")

// FindVersion returns the latest version of an artifact that has a schema.
func (c *Client) FindVersion(ctx context.Context, a Artifact, schema string) (Ref, error) {
	found := struct{ Versions []*version }{make([]*version, 1)}
	var err error
	if c.apicurio.v2 {
		err = c.call(ctx, request{path: a.path() + "/meta", body: schema}, &found.Versions[0])
	} else {
		err = c.call(ctx, request{path: "/search/versions", body: schema, query: url.Values{
			"groupId": {a.group()}, "artifactId": {a.ID}, "artifactType": {"AVRO"}, "orderby": {"globalId"}, "order": {"desc"}, "limit": {"100"},
		}}, &found)
	}
	if err != nil {
		return Ref{}, err
	}
	for _, v := range found.Versions {
		if v == nil || v.State != "DISABLED" {
			return c.refOf(v, nil)
		}
	}
	return Ref{}, ErrNoVersion
}

// Version returns the one that an artifact names, or its latest.
func (c *Client) Version(ctx context.Context, a Artifact) (Ref, error) {
	path := a.path()
	if a.Version != "" {
		path += "/versions/" + url.PathEscape(a.Version)
	} else if !c.apicurio.v2 {
		path += "/versions/branch=latest"
	}
	if c.apicurio.v2 {
		path += "/meta"
	}
	var found *version
	err := c.call(ctx, request{path: path}, &found)
	return c.refOf(found, err)
}

// apicurioDefinitions appends what [Client.Definitions] would return. Java's serializer
// registers each record within a schema as an artifact of its own.
func (c *Client) apicurioDefinitions(ctx context.Context, texts []string, ref Ref, seen map[Artifact]bool) ([]string, error) {
	path := fmt.Sprint("/ids/contentIds/", ref.ID)
	if ref.Global {
		path = fmt.Sprint("/ids/globalIds/", ref.ID)
	}
	var text []byte
	var references []Artifact
	if err := c.call(ctx, request{path: path}, &text); err != nil {
		return nil, err
	}
	// A registry before 2.2 has no references, nor this route.
	if err := c.call(ctx, request{path: path + "/references"}, &references); err != nil && !IsNotFound(err) {
		return nil, err
	}
	for _, a := range references {
		if seen[a] {
			continue
		}
		if seen[a] = true; len(seen) > mostReferences {
			return nil, errManyReferences
		}
		other, err := c.Version(ctx, a)
		if err == nil {
			texts, err = c.apicurioDefinitions(ctx, texts, other, seen)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(texts, string(text)), nil
}
