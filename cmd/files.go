package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/restapi"
)

// readFiles takes the first file for the worker's unless it is named as JSON.
func readFiles(files []string) (properties map[string]string, connectors []restapi.Connector, err error) {
	if len(files) > 0 && !strings.EqualFold(filepath.Ext(files[0]), ".json") {
		if properties, err = worker.ReadProperties(files[0]); err != nil {
			return nil, nil, err
		}
		if looksLikeConnector(properties) {
			return nil, nil, fmt.Errorf("%s is a connector's file, not a worker's; name the worker's first, or end this one's name in .json", files[0])
		}
		files = files[1:]
	}
	sources := map[string]string{}
	for _, file := range files {
		c, err := readConnector(file)
		if err != nil {
			return nil, nil, err
		}
		if other, ok := sources[c.Name]; ok {
			return nil, nil, fmt.Errorf("%s and %s both hold a connector named %s; rename one", other, file, c.Name)
		}
		sources[c.Name] = file
		connectors = append(connectors, c)
	}
	return properties, connectors, nil
}

func looksLikeConnector(properties map[string]string) bool {
	for key := range properties {
		if key == "connector.class" || strings.HasPrefix(key, "{") {
			return true
		}
	}
	return false
}

// readConnector reads JSON, or properties as a standalone Connect worker does.
func readConnector(file string) (restapi.Connector, error) {
	if strings.EqualFold(filepath.Ext(file), ".properties") {
		config, err := worker.ReadProperties(file)
		name := strings.TrimSpace(config["name"])
		if err == nil && name == "" {
			err = fmt.Errorf(`read %s: the connector has no "name"`, file)
		}
		delete(config, "name")
		return restapi.Connector{Name: name, Config: config}, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return restapi.Connector{}, err
	}
	c, err := restapi.ParseConnector(data)
	if err != nil {
		return c, fmt.Errorf("read %s: %w", file, err)
	}
	if c.Name = strings.TrimSpace(c.Name); strings.TrimSpace(c.Config["name"]) == c.Name {
		delete(c.Config, "name") // with any spaces that it has
	}
	return c, nil
}
