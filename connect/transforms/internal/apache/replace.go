package apache

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	replaceSettings = new(connect.Settings)
	replaceExclude  = replaceSettings.List("exclude").Default("").Formerly("blacklist").Doc("Fields to remove.")
	replaceInclude  = replaceSettings.List("include").Default("").Formerly("whitelist").Doc("If any are listed, the only fields to keep.")
	replaceRenames  = connect.Declare(replaceSettings, "renames", connect.List, parseRenames).Default("").Doc("`old:new` pairs.")
	replaceDefaults = declareDefaults(replaceSettings)

	metadataSettings = new(connect.Settings)
	metadataName     = metadataSettings.String("schema.name").Doc("The schema's new name.")
	metadataVersion  = metadataSettings.Int("schema.version", connect.Int, 1, math.MaxInt32).Doc("The schema's new version.")
	metadataDefaults = declareDefaults(metadataSettings)
)

func parseRenames(text string) (map[string]string, error) {
	renames := map[string]string{}
	for _, item := range edit.Items(text) {
		from, to, _ := strings.Cut(item, ":")
		if to == "" || strings.Contains(to, ":") {
			return nil, fmt.Errorf("%q is not a pair, as in old:new", item)
		}
		renames[from] = to
	}
	return renames, nil
}

func newReplaceField(p part, cfg connect.Config) (connect.StepPlanner, error) {
	include, exclude := replaceInclude.Get(cfg), replaceExclude.Get(cfg)
	return p.sparingNull(func(in *envelope.Shape) (connect.Step, error) {
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		fields, columns := edit.Keep(s, replaceDefaults.Get(cfg), func(_ int, f envelope.Field) bool {
			return !slices.Contains(exclude, f.Name) && (len(include) == 0 || slices.Contains(include, f.Name))
		})
		for i, f := range fields {
			fields[i].Name = cmp.Or(replaceRenames.Get(cfg)[f.Name], f.Name)
		}
		return p.rewrite(in, edit.StructLike(s, fields), columns.Convert), edit.Distinct(fields)
	}), nil
}

func newSetSchemaMetadata(p part, cfg connect.Config) (connect.StepPlanner, error) {
	if !metadataName.IsSet(cfg) && !metadataVersion.IsSet(cfg) {
		return nil, errors.New("set schema.name, schema.version or both")
	}
	return func(in *envelope.Shape) (connect.Step, error) {
		if p.schema(in) == nil {
			return nil, nil
		}
		s := *p.schema(in)
		s.Name, s.Version = cmp.Or(metadataName.Get(cfg), s.Name), cmp.Or(int(metadataVersion.Get(cfg)), s.Version)
		if s.Type != envelope.TypeStruct {
			return edit.Become(p.with(in, s.Intern())), nil
		}
		return p.rewrite(in, s.Intern(), edit.Whole(&s, metadataDefaults.Get(cfg)).Convert), nil
	}, nil
}
