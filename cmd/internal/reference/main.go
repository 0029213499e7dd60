// Reference writes the page that lists every setting, from their declarations.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/cmd/internal/builtin"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connect/worker"
)

const introduction = `# Settings

<!-- Generated from the declarations in the code by "go generate ./cmd". Do not edit. -->

Every setting that spoor reads, under its name in Kafka Connect or Debezium. A part of a name in angle brackets stands for any text,
and ` + "`<n>`" + ` for digits. A setting **without effect** is accepted with any value. A **refused** one is an error at any value but
its default. A key that is not listed here is ignored, with a warning in the log that names the nearest known one.
`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: reference FILE")
	}
	if err := os.WriteFile(os.Args[1], page(), 0o644); err != nil {
		log.Fatal(err)
	}
}

type chapter struct {
	title, lead string
	definitions []connect.Definition
}

func chapters() []chapter {
	all := []chapter{
		{"Worker", "The properties file of `spoor run`.", worker.Settings().Definitions()},
		{"Every connector", "What a connector's configuration may hold beside the settings of its class.", worker.ConnectorSettings().Definitions()},
	}
	for _, p := range builtin.Plugins() {
		info := p.Info()
		c := chapter{title: info.Class[strings.LastIndexByte(info.Class, '.')+1:], lead: "`" + info.Class + "`"}
		if strings.HasSuffix(c.title, "$Key") {
			continue // its twin has the same settings
		}
		if title, twin := strings.CutSuffix(c.title, "$Value"); twin {
			c.title, c.lead = title, c.lead+", or `$Key`"
		}
		if slices.ContainsFunc(all, func(other chapter) bool { return other.title == c.title }) {
			// A link needs a heading of its own, so the maker is added: kafka, confluent.
			c.title += " of " + strings.Split(strings.TrimPrefix(info.Class, "org."), ".")[1]
		}
		if info.Settings != nil {
			c.definitions = info.Settings.Definitions()
		}
		if len(c.definitions) == 0 {
			c.lead += " has no settings."
		}
		all = append(all, c)
	}
	return append(all, clientChapter("Producer", "producer", kafka.Producer), clientChapter("Admin client", "admin", kafka.Admin))
}

func clientChapter(title, prefix string, role kafka.Role) chapter {
	return chapter{
		title,
		fmt.Sprintf("These and the worker's settings for the Kafka connection go after `%s.` in the worker's properties, "+
			"or after `%[1]s.override.` in a connector's configuration.", prefix),
		slices.DeleteFunc(role.Settings().Definitions(), func(d connect.Definition) bool { return kafka.Common.Declares(d.Name) }),
	}
}

func page() []byte {
	out := bytes.NewBufferString(introduction + "\n")
	for _, c := range chapters() {
		fmt.Fprintf(out, "- [%s](#%s)\n", c.title, strings.ToLower(strings.ReplaceAll(c.title, " ", "-")))
	}
	for _, c := range chapters() {
		fmt.Fprintf(out, "\n## %s\n\n%s\n", c.title, c.lead)
		var groups []string
		for _, d := range c.definitions {
			if d.Support == connect.Supported && !slices.Contains(groups, d.Group) {
				groups = append(groups, d.Group)
			}
		}
		for _, group := range groups {
			if len(groups) > 1 {
				fmt.Fprintf(out, "\n### %s\n", cmp.Or(group, "General"))
			}
			out.WriteString("\n| Setting | Type | Default | Meaning |\n|---|---|---|---|\n")
			for _, d := range c.definitions {
				if d.Support == connect.Supported && d.Group == group {
					fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n", d.Name, typeOf(d), cell(defaultOf(d)), cell(meaningOf(d)))
				}
			}
		}
		writeUnsupported(out, "Without effect", connect.NoEffect, c.definitions)
		writeUnsupported(out, "Refused", connect.Refused, c.definitions)
	}
	return out.Bytes()
}

// writeUnsupported gives each reason once, with all the settings that share it.
func writeUnsupported(out *bytes.Buffer, heading string, support connect.Support, definitions []connect.Definition) {
	var reasons []string
	names := map[string][]string{}
	add := func(name, reason string) {
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], name)
	}
	for _, d := range definitions {
		switch {
		case d.Support == support && support == connect.Refused && d.HasDefault:
			add("`"+d.Name+"` (unless `"+d.Default+"`)", d.Doc)
		case d.Support == support:
			add("`"+d.Name+"`", d.Doc)
		case support == connect.Refused:
			for _, value := range slices.Sorted(maps.Keys(d.RefusedValues)) {
				add("`"+d.Name+"="+value+"`", d.RefusedValues[value])
			}
		}
	}
	if len(reasons) > 0 {
		fmt.Fprintf(out, "\n### %s\n\n| Settings | Why |\n|---|---|\n", heading)
	}
	for _, reason := range reasons {
		fmt.Fprintf(out, "| %s | %s |\n", cell(strings.Join(names[reason], ", ")), cell(reason))
	}
}

func typeOf(d connect.Definition) string {
	switch {
	case len(d.Choices) > 0:
		return "`" + strings.Join(d.Choices, "`, `") + "`"
	case d.IsFamily() && d.Type == connect.Password:
		return "string" // declared so only to keep its values out of messages
	}
	return strings.ToLower(string(d.Type))
}

func defaultOf(d connect.Definition) string {
	switch {
	case d.Required:
		return "required"
	case d.Default != "":
		return "`" + d.Default + "`"
	}
	return ""
}

func meaningOf(d connect.Definition) string {
	if len(d.OldNames) == 0 {
		return d.Doc
	}
	return d.Doc + " Formerly `" + strings.Join(d.OldNames, "`, `") + "`."
}

func cell(text string) string { return strings.NewReplacer("|", `\|`, "\n", " ").Replace(text) }
