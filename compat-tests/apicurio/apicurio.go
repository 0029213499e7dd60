// Package apicurio stands in for versions 2 and 3 of Apicurio Registry's own API, as far
// as that project's serializers use it. It keeps its schemas in a registry of Confluent's kind.
package apicurio

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// globalOffset is what a global id has more than the content id, which is the other registry's id.
const globalOffset = 1000

// Subject returns where the other registry has an artifact. The references of its schemas are to these.
func Subject(group, artifact string) string {
	return strings.TrimPrefix(group+"~"+artifact, "default~")
}

type api struct{ *sr.Client }

var errUnfit = errors.New("the request departs from the API")

// Handler serves /apis/registry/.
func Handler(other *sr.Client) http.Handler {
	a, routes := api{other}, http.NewServeMux()
	const artifacts = "/groups/{group}/artifacts"
	for route, serve := range map[string]func(req *http.Request, body string) (any, error){
		"POST v2" + artifacts:                                  a.createV2,
		"POST v3" + artifacts:                                  a.createV3,
		"POST v2" + artifacts + "/{id}/meta":                   a.findV2,
		"POST v3/search/versions":                              a.findV3,
		"GET v2" + artifacts + "/{id}/meta":                    a.version,
		"GET v2" + artifacts + "/{id}/versions/{version}/meta": a.version,
		"GET v3" + artifacts + "/{id}/versions/{version}":      a.version,
		"GET {api}/ids/{kind}/{n}":                             a.content,
		"GET {api}/ids/{kind}/{n}/references":                  a.references,
	} {
		routes.HandleFunc(strings.Replace(route, " ", " /apis/registry/", 1), func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body) // one that is cut short is no schema
			answer, err := any(nil), errUnfit
			if req.Method == http.MethodGet || req.Header.Get("Content-Type") == "application/json" {
				answer, err = serve(req, string(body))
			}
			if err != nil {
				status := http.StatusBadRequest
				if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
					status = refusal.StatusCode
				}
				w.WriteHeader(status)
				answer = map[string]string{"title": err.Error()}
			}
			_ = json.NewEncoder(w).Encode(answer) // the client has gone
		})
	}
	return routes
}

func metadata(id int) any {
	return map[string]any{"contentId": id, "globalId": id + globalOffset, "state": "ENABLED"}
}

func (a api) create(req *http.Request, ifExists, kind, artifact, schema string) (any, error) {
	if req.URL.Query().Get("ifExists") != ifExists || kind != "AVRO" || artifact == "" {
		return nil, errUnfit
	}
	id, err := a.RegisterSchema(req.Context(), Subject(req.PathValue("group"), artifact), sr.Schema{Schema: schema}, -1, -1)
	return metadata(id), err
}

func (a api) createV2(req *http.Request, body string) (any, error) {
	return a.create(req, "RETURN_OR_UPDATE", req.Header.Get("X-Registry-ArtifactType"), req.Header.Get("X-Registry-ArtifactId"), body)
}

func (a api) createV3(req *http.Request, body string) (any, error) {
	var given struct {
		ArtifactID, ArtifactType string
		FirstVersion             struct {
			Content struct{ Content, ContentType string }
		}
	}
	if json.Unmarshal([]byte(body), &given) != nil || given.FirstVersion.Content.ContentType != "application/json" {
		return nil, errUnfit
	}
	version, err := a.create(req, "FIND_OR_CREATE_VERSION", given.ArtifactType, given.ArtifactID, given.FirstVersion.Content.Content)
	return map[string]any{"version": version}, err
}

func (a api) findV2(req *http.Request, body string) (any, error) {
	found, err := a.LookupSchema(req.Context(), Subject(req.PathValue("group"), req.PathValue("id")), sr.Schema{Schema: body})
	return metadata(found.ID), err
}

func (a api) findV3(req *http.Request, body string) (any, error) {
	versions, query := []any{}, req.URL.Query()
	if found, err := a.LookupSchema(req.Context(), Subject(query.Get("groupId"), query.Get("artifactId")), sr.Schema{Schema: body}); err == nil {
		versions = append(versions, metadata(found.ID))
	}
	return map[string]any{"versions": versions}, nil
}

func (a api) version(req *http.Request, _ string) (_ any, err error) {
	version := -1
	if text := req.PathValue("version"); text != "" && text != "branch=latest" {
		if version, err = strconv.Atoi(text); err != nil {
			return nil, err
		}
	}
	found, err := a.SchemaByVersion(req.Context(), Subject(req.PathValue("group"), req.PathValue("id")), version)
	return metadata(found.ID), err
}

func (a api) schema(req *http.Request) (sr.Schema, error) {
	id, err := strconv.Atoi(req.PathValue("n"))
	offset, known := map[string]int{"contentIds": 0, "globalIds": globalOffset}[req.PathValue("kind")]
	if err != nil || !known {
		return sr.Schema{}, errUnfit
	}
	return a.SchemaByID(req.Context(), id-offset)
}

func (a api) content(req *http.Request, _ string) (any, error) {
	found, err := a.schema(req)
	return json.RawMessage(found.Schema), err
}

func (a api) references(req *http.Request, _ string) (any, error) {
	found, err := a.schema(req)
	all := []any{}
	for _, ref := range found.References {
		all = append(all, map[string]any{"groupId": nil, "artifactId": ref.Subject, "version": strconv.Itoa(ref.Version), "name": ref.Name})
	}
	return all, err
}
