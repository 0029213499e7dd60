// Package secrets resolves the ${provider:path:key} placeholders of Kafka's
// config providers, and keeps what they stand for out of messages and logs.
package secrets

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/javaprops"
	"github.com/spoorcdc/spoor/connect/pattern"
)

// Settings are the worker's settings that declare providers.
var Settings = new(connect.Settings).Group("Config providers")

const (
	fileClass      = "org.apache.kafka.common.config.provider.FileConfigProvider"
	directoryClass = "org.apache.kafka.common.config.provider.DirectoryConfigProvider"
	envClass       = "org.apache.kafka.common.config.provider.EnvVarConfigProvider"
)

var (
	aliases = Settings.List("config.providers").Default("").
		Doc("Aliases of the providers that fill in `${alias:path:key}` in the worker's and the connectors' settings.")
	classes = Settings.Enum("config.providers.<alias>.class", fileClass, directoryClass, envClass).
		Doc("The provider behind an alias. It reads a key of a properties file, a file of a directory, or an environment variable.")
	allowedPaths = Settings.List("config.providers.<alias>.param.allowed.paths").
			Doc("The absolute paths of the files and directories that a file or directory provider may read. Without it, any.")
	allowedNames = connect.Declare(Settings, "config.providers.<alias>.param.allowlist.pattern", connect.String, pattern.Compile).
			Doc("A regular expression for the whole name of each variable that an environment provider may read. Without it, any.")
)

// A provider looks a secret up. Its error quotes none.
type provider func(path, key string) (string, error)

// Providers are those of one worker, by alias.
type Providers map[string]provider

// NewProviders returns the providers that a worker's properties declare.
func NewProviders(props map[string]string) (Providers, error) {
	cfg, problems := Settings.Parse(props)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	providers := Providers{}
	for _, alias := range aliases.Get(cfg) {
		paths := allowList(param(allowedPaths, cfg, alias))
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				return nil, fmt.Errorf("config.providers.%s.param.allowed.paths has %q, which is not an absolute path", alias, path)
			}
		}
		switch param(classes, cfg, alias) {
		case fileClass:
			providers[alias] = paths.fromFile
		case directoryClass:
			providers[alias] = paths.fromDirectory
		case envClass:
			providers[alias] = fromEnv(param(allowedNames, cfg, alias))
		default:
			return nil, fmt.Errorf("config.providers names %q; set config.providers.%s.class", alias, alias)
		}
	}
	return providers, nil
}

func param[T any](family *connect.Setting[T], cfg connect.Config, alias string) (value T) {
	for _, m := range family.Members(cfg) {
		if m.Parts[0] == alias {
			return m.Value
		}
	}
	return value
}

// An allowList that is empty allows every path.
type allowList []string

// admit returns the path to open. Links are followed before the comparison, so
// that none leads out of an allowed directory.
func (a allowList) admit(path string) (string, error) {
	if len(a) == 0 {
		return path, nil
	}
	if path, err := filepath.EvalSymlinks(path); err == nil && slices.ContainsFunc(a, func(allowed string) bool {
		allowed, err := filepath.EvalSymlinks(allowed)
		if err != nil {
			return false
		}
		relative, err := filepath.Rel(allowed, path)
		return err == nil && filepath.IsLocal(relative)
	}) {
		return path, nil
	}
	return "", fmt.Errorf("there is no file %s within the provider's allowed.paths", path)
}

func (a allowList) fromFile(path, key string) (string, error) {
	admitted, err := a.admit(path)
	if err == nil {
		err = checkPlainFile(admitted)
	}
	if err != nil {
		return "", err
	}
	props, err := javaprops.Read(admitted)
	if err != nil {
		return "", err
	}
	value, ok := props[key]
	if !ok {
		return "", fmt.Errorf("%s has no key %q", path, key)
	}
	return value, nil
}

func (a allowList) fromDirectory(dir, name string) (string, error) {
	if strings.ContainsRune(name, filepath.Separator) || dir == "" {
		return "", errors.New("write it as ${alias:/directory:file}")
	}
	path, err := a.admit(filepath.Join(dir, name))
	if err == nil {
		err = checkPlainFile(path)
	}
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

// checkPlainFile rules out what could block a read or fill the memory.
func checkPlainFile(path string) error {
	const largest = 1 << 20
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return fmt.Errorf("%s is not a regular file of at most 1 MiB", path)
	}
	return err
}

func fromEnv(allowed *pattern.Pattern) provider {
	return func(path, name string) (string, error) {
		if path != "" {
			return "", errors.New("the environment has no paths; write it as ${alias:NAME}")
		}
		if allowed != nil {
			if ok, err := allowed.Matches(name); err != nil || !ok {
				return "", errors.Join(fmt.Errorf("%s does not match the provider's allowlist.pattern", name), err)
			}
		}
		value, ok := os.LookupEnv(name)
		if !ok {
			return "", fmt.Errorf("the worker's environment has no variable %s", name)
		}
		return value, nil
	}
}
